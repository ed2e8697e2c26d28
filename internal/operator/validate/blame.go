package validate

import (
	"cmp"
	"fmt"
	"slices"

	"qfleet/internal/base/words"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/inspection"
)

// occurrence is a fault in one use of a resource.
type occurrence struct {
	object *inspection.Object
	inspection.Fault
}

// sameFault is what the occurrences of one fault have in common.
type sameFault struct {
	resource, key string
	line, column  int
	severity      diagnostic.Severity
}

// blame says each fault of the objects once, in the file that is most likely the one to mend.
func (f *files) blame(objects []inspection.Object) (found []diagnostic.Diagnostic) {
	uses := map[string]int{}
	occurrences := map[sameFault][]occurrence{}
	var order []sameFault
	for i := range objects {
		o := &objects[i]
		uses[o.Resource]++
		for _, fault := range o.Faults {
			switch {
			case f.followsFromChecked(o, fault):
			case fault.File == "":
				found = append(found, f.inDatafile(occurrence{o, fault}))
			default:
				same := sameFault{fault.File, fault.Key(), fault.Line, fault.Column, fault.Severity}
				if occurrences[same] == nil {
					order = append(order, same)
				}
				occurrences[same] = append(occurrences[same], occurrence{o, fault})
			}
		}
	}
	for _, same := range order {
		all := occurrences[same]
		if !blamesDatafiles(all[0].Fault, len(all), uses[same.resource]) {
			found = append(found, inResource(all, uses[same.resource]))
			continue
		}
		for _, one := range all {
			found = append(found, f.inDatafile(one))
		}
	}
	return found
}

// blamesDatafiles goes by this: a resource that is right for most of its users is right.
func blamesDatafiles(fault inspection.Fault, failing, uses int) bool {
	if fault.InDatafile == nil {
		return false
	}
	if uses == 1 {
		return fault.Code != diagnostic.Undefined
	}
	return 2*failing <= uses
}

func (f *files) followsFromChecked(o *inspection.Object, fault inspection.Fault) bool {
	if fault.InDatafile == nil || len(f.errors) == 0 {
		return false
	}
	return f.explained(f.resolve(o, fault.InDatafile))
}

func (f *files) inDatafile(o occurrence) diagnostic.Diagnostic {
	d := f.put(o.Diagnostic, f.resolve(o.object, o.InDatafile))
	d.Subject = cmp.Or(o.Subject, o.Message)
	if o.File != "" {
		d.Subject = o.File + " " + d.Subject
		d.Message = fmt.Sprintf("%s: %s", o.Place(), o.Message)
	}
	return bounded(d)
}

// inResource names the namespaces too, unless the fault can have nothing to do with them.
func inResource(all []occurrence, uses int) diagnostic.Diagnostic {
	d := all[0].Diagnostic
	if len(d.At) == 0 {
		d.Subject = cmp.Or(d.Subject, d.Message)
	}
	if len(all) == uses && all[0].InDatafile == nil {
		return bounded(d)
	}
	users := make([]string, len(all))
	for i, one := range all {
		users[i] = datafileName(one.object.Datafile)
	}
	slices.Sort(users)
	d.Message += " (for " + words.Some(slices.Compact(users)) + ")"
	return bounded(d)
}

func bounded(d diagnostic.Diagnostic) diagnostic.Diagnostic {
	d.Message = words.Shorten(d.Message, diagnostic.LongestMessage)
	return d
}
