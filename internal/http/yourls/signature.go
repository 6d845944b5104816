package yourls

import (
	"crypto"
	_ "crypto/md5"  // for hashes
	_ "crypto/sha1" // likewise
	_ "crypto/sha256"
	_ "crypto/sha512"
	"crypto/subtle"
	"encoding/hex"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/shortener"
)

// signatureLife is YOURLS's: how far a timestamp may be from now, either way.
const signatureLife = 12 * time.Hour

// hashes are those that a time-limited signature may be made with, by PHP's names.
var hashes = map[string]crypto.Hash{"md5": crypto.MD5, "sha1": crypto.SHA1, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512}

func refuse(detail string) error {
	return shortener.Errorf(shortener.Forbidden, "signature", "%s", detail)
}

func timeLimited(params url.Values) bool {
	return params.Get("timestamp") != "" && strings.Trim(params.Get("signature"), "0123456789abcdefABCDEF") == ""
}

// identify sets r.Caller to the holder of the key that the signature is, or was made with.
func identify(r *server.Request, params url.Values) (err error) {
	signature := params.Get("signature")
	switch {
	case signature == "":
		return refuse("Please log in: send an owner's API key as signature. There are no user names or passwords.")
	case r.Links.Guard.Local():
		return refuse("This server has no keys. Make one with `urlshort key -keys FILE -role yourls NAME`, start the server with -keys FILE, and send the key as signature.")
	case timeLimited(params):
		r.Caller, err = signer(r, strings.ToLower(signature), params.Get("timestamp"), params.Get("hash"))
	default:
		r.Caller, err = r.Links.Guard.IdentifyKey(r.Request, signature)
	}
	if err != nil {
		return err
	}
	return r.Caller.Role.Permit(access.CallYOURLS)
}

// signer checks a time-limited signature: the hash of the timestamp and a key, in either order.
func signer(r *server.Request, signature, timestamp, hashName string) (access.Caller, error) {
	if hashName == "" { // YOURLS's default was MD5 until 1.10.5, and is SHA-256 since
		if hashName = "md5"; len(signature) == 2*crypto.SHA256.Size() {
			hashName = "sha256"
		}
	}
	algorithm, known := hashes[hashName]
	if !known {
		return access.Caller{}, refuse("hash must be md5, sha1, sha256, sha384 or sha512.")
	}
	// Some clients send a fraction. The length bounds what is hashed for each key.
	seconds, err := strconv.ParseFloat(timestamp, 64)
	if off := math.Abs(float64(r.Links.Core.Now().Unix()) - math.Trunc(seconds)); err != nil || len(timestamp) > 32 || !(off < signatureLife.Seconds()) {
		return access.Caller{}, refuse("The timestamp of a time-limited signature must be Unix seconds, less than 12 hours from the server's time. Check the client's clock.")
	}
	h := algorithm.New()
	gives := func(text string) bool {
		h.Reset()
		h.Write([]byte(text))
		return subtle.ConstantTimeCompare(hex.AppendEncode(nil, h.Sum(nil)), []byte(signature)) == 1
	}
	return r.Links.Guard.IdentifySigner(r.Request, func(key string) bool { return gives(timestamp+key) || gives(key+timestamp) })
}
