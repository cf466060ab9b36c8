package feed

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Param is one of an app's own parameters, which users give as
// --set NAME=VALUE.
type Param struct {
	Name, Help string
	// Default is the value as help shows it. It is empty for a zero value, whose
	// meaning Help should give.
	Default string

	set func(text string) error
}

// NewParam binds a parameter to a variable, whose present value is the default.
func NewParam[T bool | int | int64 | float64 | string | time.Duration](variable *T, name, help string) Param {
	param := Param{Name: name, Help: help, set: func(text string) error {
		var value T
		if err := parseInto(&value, text); err != nil {
			return err
		}
		*variable = value
		return nil
	}}
	var zero T
	if *variable != zero {
		param.Default = fmt.Sprint(*variable)
	}
	return param
}

// Set parses text into the parameter's variable, which an error leaves as it was.
func (p Param) Set(text string) error {
	if err := p.set(strings.TrimSpace(text)); err != nil {
		return fmt.Errorf("%q is %w", text, err)
	}
	return nil
}

// Params are all the parameters of an app.
type Params []Param

// Set parses a value into the variable of the named parameter.
func (ps Params) Set(name, value string) error {
	var names []string
	for _, param := range ps {
		if !strings.EqualFold(param.Name, strings.TrimSpace(name)) {
			names = append(names, param.Name)
			continue
		}
		if err := param.Set(value); err != nil {
			return fmt.Errorf("parameter %s: %w", param.Name, err)
		}
		return nil
	}
	if len(ps) == 0 {
		return fmt.Errorf("unknown parameter %q: the app has none", name)
	}
	return fmt.Errorf("unknown parameter %q: the app has %s", name, strings.Join(names, ", "))
}

func parseInto(variable any, text string) (err error) {
	wanted := "a whole number"
	switch v := variable.(type) {
	case *string:
		*v = text
	case *int:
		*v, err = strconv.Atoi(text)
	case *int64:
		*v, err = strconv.ParseInt(text, 10, 64)
	case *bool:
		wanted = "true or false"
		switch strings.ToLower(text) {
		case "yes", "on":
			*v = true
		case "no", "off":
		default:
			*v, err = strconv.ParseBool(text)
		}
	case *time.Duration:
		wanted = "a duration such as 500ms, 10s or 24h"
		*v, err = time.ParseDuration(strings.ToLower(text))
	case *float64:
		wanted = "a number"
		if *v, err = strconv.ParseFloat(text, 64); math.IsNaN(*v) || math.IsInf(*v, 0) {
			err = strconv.ErrRange
		}
	}
	if err != nil {
		return errors.New("not " + wanted)
	}
	return nil
}
