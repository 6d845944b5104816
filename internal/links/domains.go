package links

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/steady"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const (
	// domainRecords are the further domains that have had links. Each is inUse, or
	// else emptied: a start has found that its links are gone.
	domainRecords  = "domain"
	inUse, emptied = "used", "empty"
	// maxDomains bounds what a file of made-up domains can leave behind.
	maxDomains = 1000
)

// domains are the records as they were last read.
type domains struct {
	reading sync.Mutex // keeps an earlier reading from replacing a later one
	last    atomic.Pointer[domainLists]
}

type domainLists struct{ inUse, unserved []string } // each in order

// ReadDomains learns which domains have links, for Hosts.Unserved.
func (s *Service) ReadDomains(ctx context.Context) error {
	s.domains.reading.Lock()
	defer s.domains.reading.Unlock()
	records, err := s.Records.All(ctx, domainRecords)
	if err != nil {
		return err
	}
	var lists domainLists
	for _, domain := range slices.Sorted(maps.Keys(records)) {
		if records[domain] != inUse {
			continue
		}
		lists.inUse = append(lists.inUse, domain)
		if !slices.Contains(s.Hosts.Domains, domain) {
			lists.unserved = append(lists.unserved, domain)
		}
	}
	s.domains.last.Store(&lists)
	return nil
}

// WatchDomains learns within a second of a domain to which another node gives links, until ctx is done.
func (s *Service) WatchDomains(ctx context.Context) {
	for steady.Sleep(ctx, time.Second) {
		_ = s.ReadDomains(ctx) // the last reading stays, and the store logs why
	}
}

// SurveyDomains corrects the records of the domains that are not served, by looking for their links.
func (s *Service) SurveyDomains(ctx context.Context) error {
	records, err := s.Records.All(ctx, domainRecords)
	if err != nil {
		return err
	}
	for domain, recorded := range records {
		if slices.Contains(s.Hosts.Domains, domain) {
			continue
		}
		state := emptied
		for _, err := range s.All(ctx, Query{Caller: system.Caller, Filter: Filter{Domain: &domain}}) {
			if err != nil {
				return err
			}
			state = inUse
			break
		}
		if state == recorded {
			continue
		}
		if err := s.recordDomain(ctx, domain, state); err != nil {
			return err
		}
	}
	return nil
}

// admitDomain lets only an admin give its first link to a domain that is not served.
// That host stops answering, and it may be one by which the server is reached.
func (s *Service) admitDomain(p field.Proposal) error {
	domain := p.After.Domain()
	switch {
	case domain == "", slices.Contains(s.Hosts.Domains, domain), slices.Contains(s.domains.last.Load().inUse, domain):
		return nil
	case s.Hosts.DomainNamed(domain) == "": // the link comes from the trash, and would stop the default domain
		return shortener.Errorf(shortener.InvalidField, "domain", "%q has become a name of the default domain. Create this link again there.", domain)
	case p.Caller.Admin:
		return nil
	}
	return shortener.Errorf(shortener.InvalidField, "domain", "%q is not one of this server's domains. Choose one that is, or ask an admin to add it with -domain.", domain)
}

// noteDomain records a further domain before it gets its first link.
func (s *Service) noteDomain(ctx context.Context, domain string) error {
	if domain == "" || slices.Contains(s.domains.last.Load().inUse, domain) {
		return nil
	}
	if err := s.recordDomain(ctx, strings.Clone(domain), inUse); err != nil {
		return shortener.Explain(err)
	}
	return shortener.Explain(s.ReadDomains(ctx))
}

func (s *Service) recordDomain(ctx context.Context, domain, state string) error {
	return s.Records.Update(ctx, domainRecords, func(records map[string]string) error {
		if records[domain] == "" && len(records) >= maxDomains && !slices.Contains(s.Hosts.Domains, domain) {
			return shortener.Errorf(shortener.InvalidField, "domain", "A server can have links on at most %d domains.", maxDomains)
		}
		records[domain] = state
		return nil
	})
}

// ownDomainOnly corrects the error of a lookup. Domains share one generator, and the
// core takes a key that was issued and is not there for deleted. If it is another
// domain's, it is only unknown here.
func (s *Service) ownDomainOnly(ctx context.Context, code string, err error) error {
	own, key := store.Split(code)
	if len(s.Hosts.Domains) == 0 || !errors.Is(err, shortener.ErrDeleted) {
		return err
	}
	if _, isKey := s.Core.Keys.Number(key); !isKey {
		return err
	}
	for _, domain := range append([]string{""}, s.Hosts.Domains...) {
		if domain == own {
			continue
		}
		if other, err := s.Store.Lookup(ctx, store.Join(domain, key)); err == nil && other.Kind != store.Alias {
			return shortener.ErrUnknown
		}
	}
	return err
}
