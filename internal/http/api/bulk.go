package api

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

func bulk(w http.ResponseWriter, r *server.Request) error {
	body, err := server.ReadBody(w, r)
	if err != nil {
		return err
	}
	req, err := parseBulk(body)
	if err != nil {
		return err
	}
	job, err := req.job(r)
	if err != nil {
		return err
	}
	return runJob(w, r, job)
}

func runJob(w http.ResponseWriter, r *server.Request, job links.Job) error {
	server.NewStream(w, r) // lifts the deadline for the answer
	job.Reserve = r.Reserve
	result, err := r.Links.Bulk(r.Context(), r.Caller, job)
	SetChangeID(w, result.Change)
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusOK, result)
}

// A bulkRequest is a job, and the parts of it that are yet to be read.
type bulkRequest struct {
	links.Job
	codes  []string
	domain string
	filter map[string]string
	set    json.RawMessage
	owner  *string
}

func parseBulk(body []byte) (req bulkRequest, err error) {
	err = Decode(body, `{"codes":["docs"],"addTags":["old"]}`, map[string]any{
		"codes": &req.codes, "domain": &req.domain, "filter": &req.filter, "set": &req.set, "owner": &req.owner,
		"addTags": &req.AddTags, "removeTags": &req.RemoveTags,
		"delete": &req.Delete, "forGood": &req.ForGood, "restore": &req.Restore, "dryRun": &req.DryRun,
	})
	return req, err
}

// Decode reads a JSON object, each member into what fields has under its name in any case, and refuses any other.
func Decode(body []byte, example string, fields map[string]any) error {
	var members map[string]json.RawMessage
	if !utf8.Valid(body) || json.Unmarshal(trimBody(body), &members) != nil {
		return shortener.Errorf(shortener.InvalidBody, "", "The body must be one JSON object in UTF-8, such as %s.", example)
	}
	known := slices.Sorted(maps.Keys(fields))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		i := slices.IndexFunc(known, func(field string) bool { return strings.EqualFold(field, name) })
		if i < 0 {
			return invalid(server.Clip(name), "is not a field here. There are "+strings.Join(known, ", ")+".")
		}
		err := json.Unmarshal(members[name], fields[known[i]])
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return invalid(name, "cannot hold a JSON "+server.Clip(wrong.Value)+" there.")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// job refuses whatever might select more links than was meant, such as a filter
// whose value came from a variable that was not set.
func (req bulkRequest) job(r *server.Request) (job links.Job, err error) {
	switch {
	case (req.codes == nil) == (req.filter == nil):
		return job, invalid("codes", "or filter must say which links are meant. Give one of the two.")
	case req.filter != nil && len(req.filter) == 0:
		return job, invalid("filter", "must not be empty.")
	case req.filter != nil && req.domain != "":
		return job, invalid("domain", "goes with codes. Put it inside filter.")
	case req.owner != nil && *req.owner == "":
		return job, invalid("owner", "must not be empty.")
	}
	job = req.Job
	if req.owner != nil {
		job.Owner = *req.owner
	}

	for _, code := range req.codes {
		job.Codes = append(job.Codes, store.Join(r.DomainNamed(req.domain), code))
	}
	if req.filter != nil {
		if job.Filter, err = filterOf(r, req.filter); err != nil {
			return job, err
		}
	}
	if len(req.set) > 0 && string(req.set) != "null" {
		if req.set[0] != '{' {
			return job, invalid("set", "must be an object with the fields of an edit.")
		}
		job.Set, err = parseEdit(r.Fields(), req.set)
	}
	return job, err
}

func filterOf(r *server.Request, members map[string]string) (*links.Filter, error) {
	params := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(links.FilterNames, name) {
			return nil, shortener.Errorf(shortener.InvalidField, "filter", "%.64q is not a filter. There are %s.", name, strings.Join(links.FilterNames, ", "))
		}
		if strings.TrimSpace(members[name]) == "" {
			return nil, invalid("filter", "has an empty "+name+", which would select every link.")
		}
		params.Set(name, members[name])
	}
	filter, err := r.FilterOf(params)
	return &filter, err
}

func invalid(field, why string) error {
	return shortener.Errorf(shortener.InvalidField, field, "%s %s", field, why)
}
