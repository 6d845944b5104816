// Package team lets an admin add, list and revoke API keys while the server
// runs: the routes under /api/v1/keys, and the same for the web page.
package team

import (
	"net/http"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/http/api"
	"example.com/urlshort/internal/http/server"
)

// keyBytes is the memory that a key takes in a list, and as JSON.
const keyBytes = 600

// Keys are those of one server, or of one cluster.
type Keys struct{ Guard *access.Guard }

// Add makes a key. The caller must be an admin.
func (k Keys) Add(r *server.Request, grant access.Grant) (access.Key, error) {
	key, err := k.Guard.AddKey(r.Context(), grant)
	if err == nil {
		audit(r, "key added", key)
	}
	return key, err
}

// Revoke ends the key with this id. The caller must be an admin.
func (k Keys) Revoke(r *server.Request, id string) error {
	key, err := k.Guard.RevokeKey(r.Context(), id)
	if err == nil {
		audit(r, "key revoked", key)
	}
	return err
}

func audit(r *server.Request, what string, key access.Key) {
	r.Audit(what, "id", key.ID, "for", key.Owner, "forLabel", key.Label, "role", key.Role)
}

// Routes returns those of the API.
func (k Keys) Routes() []server.Route {
	return []server.Route{
		{Method: http.MethodGet, Path: "/api/v1/keys", Need: server.NeedAdmin, Handle: k.list},
		{Method: http.MethodPost, Path: "/api/v1/keys", Need: server.NeedAdmin, Handle: k.add},
		{Method: http.MethodDelete, Path: "/api/v1/keys/:id", Need: server.NeedAdmin, Handle: k.revoke},
	}
}

func (k Keys) list(w http.ResponseWriter, r *server.Request) error {
	keys, err := k.Guard.Keys()
	if err == nil {
		err = r.Reserve(int64(len(keys)) * keyBytes)
	}
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusOK, map[string][]access.Key{"items": keys})
}

func (k Keys) add(w http.ResponseWriter, r *server.Request) error {
	body, err := server.ReadBody(w, r)
	if err != nil {
		return err
	}
	var grant access.Grant
	fields := map[string]any{"owner": &grant.Owner, "label": &grant.Label, "role": &grant.Role, "rate": &grant.Rate}
	if err := api.Decode(body, `{"owner":"sales","label":"laptop","role":"owner"}`, fields); err != nil {
		return err
	}
	key, err := k.Add(r, grant)
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusCreated, key)
}

func (k Keys) revoke(w http.ResponseWriter, r *server.Request) error {
	if err := k.Revoke(r, r.Param("id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
