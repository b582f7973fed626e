package yaml

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// mainSettings are the camel.main.* properties that Sakia supports. The inert tag lists unsupported properties that
// could change a result. Setting one is an error, unless it has the value that the tag gives.
type mainSettings struct {
	MaxSeconds  int      `setting:"durationMaxSeconds" min:"-1"`
	MaxIdle     int      `setting:"durationMaxIdleSeconds" min:"-1"`
	MaxMessages int      `setting:"durationMaxMessages" min:"-1"`
	Shutdown    int      `setting:"shutdownTimeout"`
	AutoStartup string   `setting:"autoStartup" enum:"true,false"`
	History     bool     `setting:"messageHistory"`
	Profile     string   `setting:"profile"`
	Refused     struct{} `inert:"routeFilterIncludePattern= routeFilterExcludePattern= routesExcludePattern= autoStartupExcludePattern= durationMaxAction=shutdown logMask=false useDataType=false caseInsensitiveHeaders=true fileConfigurations="`
}

func (m mainSettings) duration() Duration {
	seconds := func(n int) time.Duration { return time.Duration(max(n, 0)) * time.Second }
	return Duration{MaxMessages: max(m.MaxMessages, 0), MaxIdle: seconds(m.MaxIdle), ShutdownTimeout: seconds(m.Shutdown), Max: seconds(m.MaxSeconds)}
}

// serverSettings is like mainSettings, for the camel.server.* properties, which configure the platform-http server.
type serverSettings struct {
	Host    string   `setting:"host"`
	Port    int      `setting:"port" min:"1"`
	Path    string   `setting:"path"`
	MaxBody int      `setting:"maxBodySize" min:"1"`
	Refused struct{} `inert:"authenticationEnabled=false useGlobalSslContextParameters=false"`
}

var (
	// readElsewhere are the groups of camel.* properties that other parts of the loader read.
	readElsewhere = strings.Fields("component beans rest resilience4j routeTemplate variable")
	// jvmGroups are the groups that only configure Camel's runtime, and are ignored. That includes vault, because a
	// placeholder that reads from a vault is rejected where it is used.
	jvmGroups = strings.Fields("jbang health metrics management routecontroller routeController threadpool startupcondition debug trace " +
		"opentelemetry opentelemetry2 telemetryDev vault cluster console lra servlet cloud mdc")
	// refusedGroups are the groups that are rejected, because ignoring them would change a result.
	refusedGroups = strings.Fields("ssl dataformat language globalOptions faulttolerance hystrix")
)

// settingNames lists the properties that start with camel., from files and from the caller.
func (l *loader) settingNames() []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(l.properties)), maps.Keys(l.Properties))
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(all, func(name string) bool { return !strings.HasPrefix(name, "camel.") }))))
}

func (l *loader) placeOfProperty(name string) string {
	if _, set := l.Properties[name]; set {
		return "--set"
	}
	return l.properties[name].place
}

// settingsNode returns the properties with the given prefix as a YAML mapping, so that decode can read them. Each value
// is a placeholder for its property.
func (l *loader) settingsNode(prefix string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, name := range l.settingNames() {
		if parts := strings.SplitN(name, ".", 3); len(parts) == 3 && "camel."+option.CamelCase(parts[1])+"." == prefix && (parts[1] != "rest" || l.used[name]) {
			key, value := routefile.Text(n, parts[2]), routefile.Text(n, "{{"+name+"}}")
			l.places[key], l.places[value], n.Content = l.placeOfProperty(name), l.placeOfProperty(name), append(n.Content, key, value)
		}
	}
	l.allow(n)
	return n
}

// merged returns a mapping with the keys of own, which may be nil, and the keys of defaults that own does not set.
func merged(own, defaults *yaml.Node) *yaml.Node {
	if own == nil || own.Kind != yaml.MappingNode {
		return cmp.Or(own, defaults)
	}
	both := *own
	both.Content = append(slices.Clip(own.Content), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!merge"}, defaults)
	return &both
}

// readSettings reads and checks the camel.* properties. It does not check the user's own properties.
func (l *loader) readSettings() {
	for _, name := range l.settingNames() {
		group, key, _ := strings.Cut(strings.TrimPrefix(name, "camel."), ".")
		var err error
		switch group = option.CamelCase(group); {
		case group == "main" || group == "springboot" || group == "context":
			err = l.setting(name, key, &l.main)
		case group == "server":
			err = l.setting(name, key, &l.server)
		case group == "component":
			err = l.componentSetting(name, key)
		case group == "rest" && strings.Contains(key, "."): // only for API documentation and Java validators
		case slices.Contains(readElsewhere, group) || strings.HasPrefix(name, mountPrefix):
			l.used[name] = true
		case slices.Contains(refusedGroups, group):
			err = fmt.Errorf("%s is not supported; give the option where it applies, on the endpoint or the step", name)
		case !slices.Contains(jvmGroups, group) && group != "kamelet":
			if near := option.Nearest(group, append([]string{"main", "server", "kamelet"}, readElsewhere...)); near != "" {
				err = fmt.Errorf("%s is not supported; did you mean camel.%s.%s?", name, near, key)
			}
		}
		if err != nil {
			l.errs, l.used[name] = append(l.errs, route.At(l.placeOfProperty(name), err)), true
		}
	}
}

// setting sets the field for key in the struct that target points to. If there is no such field, noteSettings reports
// the property later.
func (l *loader) setting(name, key string, target any) error {
	v := reflect.ValueOf(target).Elem()
	fields, refused := option.Fields(v.Type(), "setting"), option.InertOf(v.Type())
	f, known := option.Find(fields, key)
	if !known && !refused.Has(key) {
		if near := option.Nearest(option.CamelCase(key), option.Names(fields)); near != "" {
			return fmt.Errorf("%s is not supported; did you mean %q?", name, near)
		}
		return nil
	}
	value, err := l.resolve("{{" + name + "}}")
	if _, harmless := refused.Allows(key, value); err == nil && !harmless {
		return fmt.Errorf("%s is not supported, and would change what the routes do", name)
	} else if err == nil && known {
		err = prefixed(name, f.Set(v, value))
	}
	return err
}

// noteSettings warns about the camel.* properties that nothing has read, with one warning for each file.
func (l *loader) noteSettings() {
	byFile := map[string][]string{}
	for _, name := range l.settingNames() {
		if place := l.placeOfProperty(name); !l.used[name] {
			file := strings.TrimRight(place, "0123456789:")
			byFile[file] = append(byFile[file], name)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		l.warn(file, "these settings are for Camel on the JVM, and have no effect here: "+strings.Join(byFile[file], ", "))
	}
}
