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

// mainSettings are the camel.main.* that mean something here. Those that are listed as inert can change a result.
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

// serverSettings are the same for camel.server.*, which is the server behind platform-http.
type serverSettings struct {
	Host    string   `setting:"host"`
	Port    int      `setting:"port" min:"1"`
	Path    string   `setting:"path"`
	MaxBody int      `setting:"maxBodySize" min:"1"`
	Refused struct{} `inert:"authenticationEnabled=false useGlobalSslContextParameters=false"`
}

var (
	// readElsewhere are the groups of Camel's settings that a part of the loader asks for.
	readElsewhere = strings.Fields("component beans rest resilience4j routeTemplate variable")
	// jvmGroups only set up Camel's own runtime. A placeholder that asks a vault is refused where it stands.
	jvmGroups = strings.Fields("jbang health metrics management routecontroller routeController threadpool startupcondition debug trace " +
		"opentelemetry opentelemetry2 telemetryDev vault cluster console lra servlet cloud mdc")
	// refusedGroups would change a result.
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

// settingsNode returns the properties of one group as a mapping, in which each value is the placeholder for it.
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

// merged returns a mapping with the keys of own, which may be nil, and then those of defaults.
func merged(own, defaults *yaml.Node) *yaml.Node {
	if own == nil || own.Kind != yaml.MappingNode {
		return cmp.Or(own, defaults)
	}
	both := *own
	both.Content = append(slices.Clip(own.Content), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!merge"}, defaults)
	return &both
}

// readSettings checks the properties that configure Camel, and leaves the user's own alone.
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
		case group == "rest" && strings.Contains(key, "."): // for its documentation, and for Java's validators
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

// setting fills a field of the struct that target points to. A key that it has no field for is left for noteSettings.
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

// noteSettings names the settings that nothing has asked for, in one line for each file.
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
