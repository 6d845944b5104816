package memory

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func physical() int64 {
	// MEMORYSTATUSEX: its own size, the load, the total, and six more sizes.
	status := struct {
		length, load uint32
		total        uint64
		_            [6]uint64
	}{length: 64}
	call := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")
	if ok, _, _ := call.Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return unlimited
	}
	return int64(status.total)
}
