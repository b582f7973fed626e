// Package sftp is the component for sftp: URIs, which read and write the files of a folder on a server.
//
// The server's host key is always checked. A file is read once it is finished, and moved aside once its message is
// safe. A file is written under a temporary name first, and never outside the folder. An existing file with different
// content is overwritten only if the fileExist option says so. Start with [New].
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
	Address   string         `uri:"host,path" doc:"Server and folder, as USER@HOST:PORT/FOLDER. The folder is relative to the user's home folder. For an absolute path, write // after the port."`
	Port      string         `uri:"port" default:"22" doc:"Server port, if the host does not include one."`
	Dir       string         `uri:"directoryName" doc:"Folder to read or write, if the URI's path does not include one. It is created if it does not exist."`
	FileName  string         `uri:"fileName" doc:"For a source, the only file name to read. For a sink, the name to write, which may be a Simple template and defaults to the header CamelFileName."`
	DoneFile  string         `uri:"doneFileName" doc:"Name of a marker file that signals that a file is complete, such as ${file:name}.done. A source waits for the marker and deletes it afterwards. A sink writes the marker after the file."`
	Charset   textio.Charset `uri:"charset" doc:"Charset of the files that are read, or charset to write text in. By default, bytes are written unchanged."`
	FileExist string         `uri:"fileExist" enum:"Suffix,Override,Fail,Ignore" default:"Suffix" doc:"What a sink does when a file of the same name exists. Suffix adds a hash of the content to the new file's name, unless both files have the same content."`
	TempName  string         `uri:"tempFileName" doc:"Name of a file while it is being uploaded, such as ${file:name}.part. The default is a generated name that starts with a dot."`
	TempStart string         `uri:"tempPrefix" doc:"Prefix added to a file's name while it is being uploaded. It cannot be combined with tempFileName."`
	Delay     time.Duration  `uri:"delay" default:"500" doc:"Time between polls of the folder."`
	Settle    time.Duration  `uri:"readLockCheckInterval" default:"2s" doc:"How long a file's size and modification time must stay unchanged before the file is read. It is ignored if doneFileName is set."`
	Include   string         `uri:"include" doc:"Read only the files whose whole name matches this regular expression, ignoring case."`
	Exclude   string         `uri:"exclude" doc:"Skip the files whose whole name matches this regular expression, ignoring case."`
	Recursive bool           `uri:"recursive" doc:"Read subfolders too."`
	Move      string         `uri:"move" default:".camel" doc:"Folder that processed files are moved to. A relative path starts from the folder that is read."`
	Delete    bool           `uri:"delete" doc:"Delete processed files instead of moving them."`
	Noop      bool           `uri:"noop" doc:"Leave processed files where they are. They are read again after a restart."`
	InFlight  int            `uri:"inFlight" default:"1000" min:"1" doc:"Maximum number of files that have been read but whose messages are not yet safe."`
	server
	ReadLock string `uri:"readLock" enum:"changed,none" doc:"Makes no difference: a file that is still changing is never read. Accepted for compatibility with Camel."`
	Binary   bool   `uri:"binary" doc:"Makes no difference: files are always transferred as binary. Accepted for compatibility with Camel."`
	Passive  bool   `uri:"passiveMode" doc:"Makes no difference: passive mode exists only in FTP. Accepted for compatibility with Camel."`
	Stepwise bool   `uri:"stepwise" doc:"Makes no difference: Sakia always uses full paths and never changes directory. Accepted for compatibility with Camel."`
}

// New returns the component for sftp: URIs.
func New() route.Component {
	return route.NewComponent("sftp", route.Endpoints[options]{
		Path: route.URLPath, Templates: []string{"doneFileName", "tempFileName"}, From: newSource, To: newSink,
	})
}

var nameVariable = regexp.MustCompile(`\$\{file:(?:only)?name(\.noext)?\}`)

// beside expands a template such as ${file:name}.done for file, and returns the result as a path in the same folder.
// For example, in/a.csv gives in/a.csv.done.
func beside(file, template string) string {
	dir, name := path.Split(file)
	return dir + nameVariable.ReplaceAllStringFunc(template, func(found string) string {
		if strings.Contains(found, ".noext") {
			return strings.TrimSuffix(name, path.Ext(name))
		}
		return name
	})
}

// check parses the address, validates the name templates, and verifies that the key files can be read.
func (o *options) check() error {
	host, dir, _ := strings.Cut(o.Address, "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		o.Username, host = cmp.Or(o.Username, host[:at]), host[at+1:]
	}
	if _, _, err := net.SplitHostPort(host); err != nil {
		host = net.JoinHostPort(strings.Trim(host, "[]"), o.Port)
	}
	if name, _, err := net.SplitHostPort(host); err != nil || name == "" || o.Username == "" || strings.Contains(o.Username, ":") || dir != "" && o.Dir != "" {
		return errors.New("write sftp:USER@HOST:PORT/FOLDER, and give any password in the password option")
	}
	o.host, o.Dir = host, path.Clean(cmp.Or(dir, o.Dir))
	for _, template := range []string{o.DoneFile, o.TempName, o.TempStart} {
		if name := beside("name", template); strings.Contains(name, "${") || name != "" && (!files.IsInside(name) || name == "name") {
			return errors.New("doneFileName, tempFileName and tempPrefix must give another name within the folder, and may use only ${file:name} and ${file:name.noext}")
		}
	}
	_, err := o.config()
	return err
}
