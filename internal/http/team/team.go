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

// Add makes a key. The caller must be an admin.
func Add(r *server.Request, grant access.Grant) (access.Key, error) {
	key, err := r.Links.Guard.AddKey(r.Context(), grant)
	if err == nil {
		audit(r, "key added", key)
	}
	return key, err
}

// Revoke ends the key with this id. The caller must be an admin.
func Revoke(r *server.Request, id string) error {
	key, err := r.Links.Guard.RevokeKey(r.Context(), id)
	if err == nil {
		audit(r, "key revoked", key)
	}
	return err
}

func audit(r *server.Request, what string, key access.Key) {
	r.Audit(what, "id", key.ID, "for", key.Owner, "forLabel", key.Label, "role", key.Role)
}

// Routes returns those of the API.
func Routes() []server.Route {
	return []server.Route{
		{Method: http.MethodGet, Path: "/api/v1/keys", Need: server.NeedAdmin, Handle: list},
		{Method: http.MethodPost, Path: "/api/v1/keys", Need: server.NeedAdmin, Handle: add},
		{Method: http.MethodDelete, Path: "/api/v1/keys/:id", Need: server.NeedAdmin, Handle: revoke},
	}
}

func list(w http.ResponseWriter, r *server.Request) error {
	keys, err := r.Links.Guard.Keys()
	if err == nil {
		err = r.Reserve(int64(len(keys)) * keyBytes)
	}
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusOK, map[string][]access.Key{"items": keys})
}

func add(w http.ResponseWriter, r *server.Request) error {
	body, err := server.ReadBody(w, r)
	if err != nil {
		return err
	}
	var grant access.Grant
	fields := map[string]any{"owner": &grant.Owner, "label": &grant.Label, "role": &grant.Role, "rate": &grant.Rate}
	if err := api.Decode(body, `{"owner":"sales","label":"laptop","role":"owner"}`, fields); err != nil {
		return err
	}
	key, err := Add(r, grant)
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusCreated, key)
}

func revoke(w http.ResponseWriter, r *server.Request) error {
	if err := Revoke(r, r.Param("id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
