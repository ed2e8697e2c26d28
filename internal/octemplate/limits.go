package octemplate

import (
	"fmt"
	"strings"
)

const (
	maxInserted = 16 << 20
	// Each replacement copies its whole text.
	maxReferences = 2000
)

// checkSize adds up the bytes that references bring into a value, before any is replaced.
func (v values) checkSize(value any, inserted *int) (err error) {
	switch value := value.(type) {
	case string:
		return v.checkText(value, inserted)
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			err = v.checkSize(value[i], inserted)
		}
	case map[string]any:
		for key, field := range value {
			if err = v.checkText(key, inserted); err == nil {
				err = v.checkSize(field, inserted)
			}
			if err != nil {
				break
			}
		}
	}
	return err
}

func (v values) checkText(text string, inserted *int) error {
	if !strings.Contains(text, "${") {
		return nil
	}
	references := 0
	for _, match := range append(textReference.FindAllStringSubmatch(text, -1), jsonReference.FindAllStringSubmatch(text, 1)...) {
		value, declared := v[match[1]]
		if !declared {
			continue
		}
		if references++; references > maxReferences {
			return fmt.Errorf("a string has more than %d references to parameters", maxReferences)
		}
		if *inserted += len(value); *inserted > maxInserted {
			return fmt.Errorf("parameters add more than %d MiB to the template", maxInserted>>20)
		}
	}
	return nil
}
