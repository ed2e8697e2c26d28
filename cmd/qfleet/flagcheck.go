package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

func fromEnvironment(flags *pflag.FlagSet, flag *pflag.Flag) error {
	name := "QFLEET_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	value := os.Getenv(name)
	if flag.Changed || value == "" || flag.Name == "help" || flag.Name == "version" {
		return nil
	}
	values := []string{value}
	if flag.Value.Type() == "stringArray" {
		values = strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == '\n' })
	}
	for _, value := range values {
		if err := flags.Set(flag.Name, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// unlimited is the annotation of a flag for which -1 means no limit.
const unlimited = "unlimited"

// checkRange refuses negative numbers, except for that -1.
func checkRange(flag *pflag.Flag) error {
	if _, ok := flag.Annotations[unlimited]; ok && flag.Value.String() == "-1" {
		return nil
	}
	isNumber := flag.Value.Type() == "int" || flag.Value.Type() == "duration"
	if isNumber && strings.HasPrefix(flag.Value.String(), "-") {
		return fmt.Errorf("--%s cannot be negative", flag.Name)
	}
	return nil
}

// atLeast refuses a flag's value below a floor.
func atLeast[T int | time.Duration](flag string, value, floor T) error {
	if value < floor {
		return fmt.Errorf("--%s must be at least %v", flag, floor)
	}
	return nil
}
