package bundleserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"

	"qfleet/internal/bundle"
)

// change is one entry of a diff. The side on which the file is missing is left out.
type change struct {
	DatafilePath   string          `json:"datafilepath,omitempty"`
	DatafileSchema string          `json:"datafileschema,omitempty"`
	ResourcePath   string          `json:"resourcepath,omitempty"`
	Old            json.RawMessage `json:"old,omitempty"`
	New            json.RawMessage `json:"new,omitempty"`
}

func (s *Server) diff(w http.ResponseWriter, r *http.Request, head *bundle.Bundle) {
	base := s.find(r.PathValue("old"))
	if base == nil {
		page(w, http.StatusNotFound)
		return
	}
	datafiles, resources := map[string]change{}, map[string]change{}
	for before, after := range bundle.Different(&base.Datafiles, &head.Datafiles) {
		file := cmp.Or(after, before)
		c := change{DatafilePath: file.Path, DatafileSchema: file.Schema, Old: spell(before), New: spell(after)}
		if !bytes.Equal(c.Old, c.New) {
			datafiles[file.Path] = c
		}
	}
	for before, after := range bundle.Different(&base.Resources, &head.Resources) {
		if path := cmp.Or(after, before).Path; checksum(before) != checksum(after) { // not if only its backrefs changed
			resources[path] = change{ResourcePath: path, Old: spell(before), New: spell(after)}
		}
	}
	body, err := json.Marshal(map[string]map[string]change{"datafiles": datafiles, "resources": resources})
	reply(w, http.StatusOK, body, err)
}

func spell(f *bundle.File) json.RawMessage {
	if f == nil {
		return nil
	}
	return f.Value().AppendJSON(nil)
}

func checksum(resource *bundle.File) string {
	if resource == nil {
		return ""
	}
	return resource.Value().Get("sha256sum").Text
}
