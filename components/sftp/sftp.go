// Package sftp is the component for sftp: URIs, which read and write the files of a folder on a server.
//
// The server's key is always checked. A file is read once it is finished, and moved aside once its message is safe. A file is
// written under a temporary name, never outside the folder, and never over other bytes unless the route says so. Start with [New].
package sftp

import (
	"cmp"
	"errors"
	"net"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Address   string         `uri:"host,path" doc:"USER@HOST:PORT/FOLDER. The folder starts from the user's own, or with // from the root."`
	Port      string         `uri:"port" default:"22" doc:"The port, if the host has none."`
	Dir       string         `uri:"directoryName" doc:"The folder, if the host has none. It is made if need be."`
	FileName  string         `uri:"fileName" doc:"The one name to read, or the name to write under, which may be a Simple template. The default for writing is the name that came in."`
	DoneFile  string         `uri:"doneFileName" doc:"A file that says that another is finished, such as ${file:name}.done. A source waits for it and removes it, and a send writes it."`
	Charset   textio.Charset `uri:"charset" doc:"Charset that the files are in, or that text is written in. By default bytes are written as they are."`
	FileExist string         `uri:"fileExist" enum:"Suffix,Override,Fail,Ignore" default:"Suffix" doc:"What to do when other bytes have the name. Suffix adds a hash of the content to it."`
	TempName  string         `uri:"tempFileName" doc:"The name while a file is written, such as ${file:name}.part. The default starts with a dot."`
	TempStart string         `uri:"tempPrefix" doc:"What stands before a file's name while it is written."`
	Delay     time.Duration  `uri:"delay" default:"500" doc:"Wait between looks at the folder."`
	Settle    time.Duration  `uri:"readLockCheckInterval" default:"2s" doc:"With no done file, how long a file's size and time must stay the same before it is read."`
	Include   string         `uri:"include" doc:"Read only the files whose whole name matches this regular expression, in any letter case."`
	Exclude   string         `uri:"exclude" doc:"Skip the files whose whole name matches this regular expression, in any letter case."`
	Recursive bool           `uri:"recursive" doc:"Read the folders within too."`
	Move      string         `uri:"move" default:".camel" doc:"Folder that finished files are moved to, within the one that is read unless it is absolute."`
	Delete    bool           `uri:"delete" doc:"Delete finished files instead."`
	Noop      bool           `uri:"noop" doc:"Leave finished files where they are. A restart reads them again."`
	InFlight  int            `uri:"inFlight" default:"1000" min:"1" doc:"Files that may be unfinished at once."`
	server
	ReadLock string `uri:"readLock" enum:"changed,none" doc:"Makes no difference: a file that is changing is never read."`
	Binary   bool   `uri:"binary" doc:"Makes no difference: bytes always travel as they are."`
	Passive  bool   `uri:"passiveMode" doc:"Makes no difference: it is FTP's."`
	Stepwise bool   `uri:"stepwise" doc:"Makes no difference: whole paths are used."`
}

// New returns the component for sftp: URIs.
func New() route.Component {
	return route.NewComponent("sftp", route.Endpoints[options]{
		Path: route.URLPath, Templates: []string{"doneFileName", "tempFileName"}, From: newSource, To: newSink,
	})
}

var ofTheFile = regexp.MustCompile(`\$\{file:(?:only)?name(\.noext)?\}`)

// beside fills in a name such as ${file:name}.done, for a file in the same folder as another.
func beside(file, template string) string {
	dir, name := path.Split(file)
	return dir + ofTheFile.ReplaceAllStringFunc(template, func(found string) string {
		if strings.Contains(found, ".noext") {
			return strings.TrimSuffix(name, path.Ext(name))
		}
		return name
	})
}

// check takes the address apart, and reads the keys.
func (o *options) check() error {
	host, dir, _ := strings.Cut(o.Address, "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		o.Username, host = cmp.Or(o.Username, host[:at]), host[at+1:]
	}
	if _, _, err := net.SplitHostPort(host); err != nil {
		host = net.JoinHostPort(strings.Trim(host, "[]"), o.Port)
	}
	if name, _, err := net.SplitHostPort(host); err != nil || name == "" || o.Username == "" || strings.Contains(o.Username, ":") || dir != "" && o.Dir != "" {
		return errors.New("write sftp:USER@HOST:PORT/FOLDER, and give a password as the option of that name")
	}
	o.host, o.Dir = host, path.Clean(cmp.Or(dir, o.Dir))
	for _, template := range []string{o.DoneFile, o.TempName, o.TempStart} {
		if name := beside("name", template); strings.Contains(name, "${") || name != "" && (!files.IsInside(name) || name == "name") {
			return errors.New("doneFileName, tempFileName and tempPrefix give another name within the folder, and may use ${file:name} and ${file:name.noext}")
		}
	}
	_, err := o.config()
	return err
}
