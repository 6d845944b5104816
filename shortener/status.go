package shortener

// Status says what a link does when it is followed.
type Status string

// A link has the first of these that applies.
const (
	StatusDisabled  Status = "disabled"
	StatusExpired   Status = "expired"
	StatusExhausted Status = "exhausted"
	StatusScheduled Status = "scheduled"
	StatusFlagged   Status = "flagged"
	StatusActive    Status = "active"
)

// open reports whether a visit is let in. Whether it is flagged depends on the target that it gets.
func (s Status) open() bool { return s == StatusActive || s == StatusFlagged }

// Status returns the status that link has now.
func (s *Service) Status(link Link) Status {
	switch {
	case link.Disabled:
		return StatusDisabled
	case link.URL == "" && s.instead(link.Extras) != nil:
		return s.statusInstead(link)
	case !link.ExpiresAt.IsZero() && !s.opts.Now().Before(link.ExpiresAt):
		return StatusExpired
	case link.MaxHits != 0 && link.Hits >= link.MaxHits:
		return StatusExhausted
	case !link.NotBefore.IsZero() && s.opts.Now().Before(link.NotBefore):
		return StatusScheduled
	case s.flagged(link.URL):
		return StatusFlagged
	}
	return StatusActive
}

func (s *Service) flagged(target string) bool { return s.opts.Flagged != nil && s.opts.Flagged(target) }
