package file

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/route"
)

var moveVariable = regexp.MustCompile(`\$\{\s*(?:file:|date(?:-with-timezone)?:(?:now|file)|headers?\.CamelFile)`)

// splitMove splits the move option into its fixed leading folder and the template for a name within that folder. The
// template is nil if the option contains no ${…}.
func splitMove(scope *route.Scope, move string) (folder string, template route.Expression, err error) {
	fixed, _, isTemplate := strings.Cut(move, "${")
	if !isTemplate {
		return move, nil, nil
	}
	folder, _ = filepath.Split(fixed)
	if template, err = scope.Simple(move[len(folder):]); err != nil {
		return ".camel", nil, fmt.Errorf("move: %w", err)
	} else if len(moveVariable.FindAllString(move, -1)) < strings.Count(move, "${") {
		err = errors.New("move can use ${file:…}, ${date:now:…} and ${date:file:…}, but nothing that the route sets; write the file with a step instead")
	}
	return folder, template, err
}

// onlyName returns the current value of the fileName option, which may be a template.
func (s *source) onlyName() (string, error) {
	if s.nameTemplate == nil {
		return s.FileName, nil
	}
	name, err := s.nameTemplate.Evaluate(s.in.Context(), route.NewExchange(nil))
	return route.Text(name), err
}

// archiveName returns the name that f gets within the folder s.Move.
func (s *source) archiveName(f *file) (string, error) {
	if s.moveTemplate == nil {
		return filepath.FromSlash(f.name), nil
	}
	ex := s.message(f.name, f.done, "")
	ex.Headers.Set("CamelFileLength", int(f.done.Size()))
	value, err := s.moveTemplate.Evaluate(s.in.Context(), ex)
	name := route.Text(value)
	switch {
	case err != nil:
		return "", fmt.Errorf("move: %w", err)
	case !files.IsInside(name):
		return "", fmt.Errorf("move: %w", errOutside)
	case sameFolder(s.Move, s.Dir) && s.wouldRead(name):
		return "", errors.New("move gives a name that would be read again; start it with a folder, or skip such names with exclude")
	}
	return filepath.FromSlash(name), nil
}

func (s *source) wouldRead(name string) bool {
	parts := strings.Split(name, "/")
	only, _ := s.onlyName() // the poll has just evaluated it without error
	base := parts[len(parts)-1]
	return (s.Recursive || len(parts) == 1) && s.wanted(base) && (s.FileName == "" || only == base || only == name) &&
		!slices.ContainsFunc(parts, func(part string) bool { return strings.HasPrefix(part, ".") })
}
