// Package frozen moves a body between string and []byte without copying it.
//
// An exchange keeps its body as a string, so that copies can share it. Broker clients want bytes.
// These conversions are sound only while nobody writes to the bytes, which is why users cannot
// reach them.
package frozen

import "unsafe"

// String returns b as a string. The caller gives up ownership of b: nothing may write to it again.
func String(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Bytes returns the bytes of s, for reading only. It never returns nil, which broker clients treat as a null body.
func Bytes(s string) []byte {
	if s == "" {
		return []byte{}
	}
	return unsafe.Slice(unsafe.StringData(s), len(s))
}

// Within reports whether part points into the memory of whole.
func Within(part, whole string) bool {
	return uintptr(unsafe.Pointer(unsafe.StringData(part)))-uintptr(unsafe.Pointer(unsafe.StringData(whole))) < uintptr(len(whole))
}
