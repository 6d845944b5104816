package access

import (
	"errors"
	"slices"
)

// A Role says what a known caller may do.
type Role string

// The roles. Their names are stored.
const (
	Admin   Role = "admin"
	Owner   Role = "owner"
	Viewer  Role = "viewer"
	Monitor Role = "monitor"
	YOURLS  Role = "yourls"
)

// A Right is what a request needs of its caller's role.
type Right uint8

// The rights.
const (
	Administer  Right = iota
	Write             // the owner's links
	Read              // the owner's links, and their reports
	ReadMetrics       // of the server
	CallYOURLS        // which an admin may not, because queries end up in the logs of proxies
)

// roles is the one place that says who may do what.
var roles = map[Role]struct {
	rights  []Right
	refusal string
}{
	Admin:   {[]Right{Administer, Write, Read, ReadMetrics}, "An admin's key is refused here, because queries end up in the logs of proxies. Send a key of the role yourls or owner."},
	Owner:   {[]Right{Write, Read, CallYOURLS}, "This needs an admin's key."},
	Viewer:  {[]Right{Read}, "A viewer's key can read its owner's links and reports, and do nothing else. Ask an admin for another role."},
	Monitor: {[]Right{ReadMetrics}, "A key of the role monitor can read /metrics, and do nothing else."},
	YOURLS:  {[]Right{CallYOURLS}, "A key of the role yourls can call /yourls-api.php, and do nothing else."},
}

func parseRole(s string) (Role, error) {
	if _, ok := roles[Role(s)]; !ok {
		return "", errors.New("the role must be admin, owner, viewer, monitor or yourls")
	}
	return Role(s), nil
}

// Permit returns an error that says why, unless the role has the right.
func (r Role) Permit(right Right) error {
	if slices.Contains(roles[r].rights, right) {
		return nil
	}
	return forbidden(roles[r].refusal)
}
