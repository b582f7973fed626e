// Package file is the component for file: URIs, which read and write the files of a folder.
//
// A file is read once it has stopped changing, and moved aside once its message is safe. A file is written completely
// or not at all, and never outside the folder. An existing file with different content is overwritten only if the
// fileExist option says so. Start with [New].
package file

import (
	"time"

	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Dir          string         `uri:"directoryName,path" doc:"Folder to read or write. It is created if it does not exist."`
	FileName     string         `uri:"fileName" doc:"For a source, the only file name to read. For a sink, the name to write, which defaults to the header CamelFileName. It may be a Simple template, which a source evaluates at each poll."`
	Charset      textio.Charset `uri:"charset" doc:"Charset of the files that are read, or charset to write text in. By default, bytes are written unchanged."`
	FileExist    string         `uri:"fileExist" enum:"Suffix,Override,Append,Fail,Ignore" default:"Suffix" doc:"What a sink does when a file of the same name exists. Suffix adds a hash of the content to the new file's name, unless both files have the same content."`
	Delay        time.Duration  `uri:"delay" default:"500" doc:"Time between polls of the folder. A file is read once it is unchanged between two polls."`
	Include      string         `uri:"include" doc:"Read only the files whose whole name matches this regular expression, ignoring case."`
	Exclude      string         `uri:"exclude" doc:"Skip the files whose whole name matches this regular expression, ignoring case."`
	Recursive    bool           `uri:"recursive" doc:"Read subfolders too."`
	Move         string         `uri:"move" default:".camel" doc:"Folder that processed files are moved to. A relative path starts from the folder that is read. If it contains ${file:…} or ${date:…}, it is a template for the whole new path, including the file name."`
	Delete       bool           `uri:"delete" doc:"Delete processed files instead of moving them."`
	Noop         bool           `uri:"noop" doc:"Leave processed files where they are. They are read again after a restart."`
	Idempotent   string         `uri:"idempotent" enum:"true,false" doc:"If true, a file is skipped and left in place when a file with the same idempotentKey has already been routed. If false, a source with noop reads every file again at each poll."`
	Key          string         `uri:"idempotentKey" doc:"Simple template for the key that identifies a duplicate file, such as ${file:name}-${file:size}. The default is the file's absolute path."`
	Repository   string         `uri:"idempotentRepository" doc:"Store the keys of routed files permanently in the state layer, under this name. By default, the latest 1,000 keys are kept in memory."`
	InitialDelay time.Duration  `uri:"initialDelay" doc:"Time to wait before the first poll."`
	Most         int            `uri:"maxMessagesPerPoll" doc:"Maximum number of files that one poll reads, in name order. The default is no limit."`
	InFlight     int            `uri:"inFlight" default:"1000" min:"1" doc:"Maximum number of files that have been read but whose messages are not yet safe."`
	// These Camel options are accepted and ignored. A source always waits until a file has stopped changing, and a sink
	// always writes under a hidden name first.
	Tuning struct{} `inert:"readLock=none|changed|markerFile|fileLock|rename readLockCheckInterval readLockTimeout readLockMarkerFile readLockLoggingLevel tempPrefix tempFileName autoCreate=true sortBy=file:name|${file:name} useFixedDelay runLoggingLevel"`
}

// New returns the component for file: URIs.
func New() route.Component {
	return route.NewComponent("file", route.Endpoints[options]{From: newSource, To: newSink, Poll: newPoller, Browse: newBrowser})
}
