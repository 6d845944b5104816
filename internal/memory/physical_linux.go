package memory

import "syscall"

func physical() int64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return unlimited
	}
	return int64(info.Totalram) * int64(info.Unit)
}
