package kpartconfluent

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// optionValues are the scheduler's options by name.
type optionValues map[string]string

// forScheduler passes on only what the user chose, so that defaults and ranges live in core.
func (o *ConsumerOptions) forScheduler() (values optionValues, numbers numberSource, err error) {
	values = optionValues{"can_cancel": "true", "clusters": strconv.Itoa(1 + len(o.OtherClusters))}
	err = values.add(o)
	if o.Order != nil {
		numbers = o.Order.source()
		values["order"], err = numbers.by, cmp.Or(err, values.add(o.Order))
	}
	if o.Move != nil {
		err = cmp.Or(err, values.add(o.Move))
	}
	switch {
	case o.Move != nil && o.Move.From == "":
		err = errors.New("kpart: a Move needs From and To")
	case o.DeadLetterAfter != 0 && o.DeadLetter == nil:
		err = errors.New("kpart: DeadLetterAfter needs a DeadLetter function, or records would be lost")
	case numbers.by == "sequence" && numbers.header == "" && numbers.function == nil:
		err = errors.New("kpart: BySequence needs a Header or a Func")
	case numbers.header != "" && numbers.function != nil:
		err = errors.New("kpart: an Order takes a Header or a Func, not both")
	}
	return values, numbers, err
}

// add takes a struct's fields that are not zero. A tag is an option's name, or name=value for a fixed value.
// After it, ",none" makes the field's -1 the option's 0.
func (v optionValues) add(fields any) error {
	given, setBy := reflect.Indirect(reflect.ValueOf(fields)), map[string]string{}
	for i := range given.NumField() {
		field, value := given.Type().Field(i), given.Field(i)
		tag, hasNone := strings.CutSuffix(field.Tag.Get("option"), ",none")
		if tag == "" || value.IsZero() {
			continue
		}
		name, text, isFixed := strings.Cut(tag, "=")
		if hasNone && value.Int() == -1 {
			text = "0"
		} else if !isFixed {
			text = textOf(reflect.Indirect(value).Interface())
		}
		if setBy[name] != "" && v[name] != text {
			return fmt.Errorf("kpart: choose %s or %s, not both", setBy[name], field.Name)
		}
		v[name], setBy[name] = text, field.Name
	}
	return nil
}

// textOf leaves a duration's fraction in, for core to refuse: 20 written for 20 ms must not pass as 0.
func textOf(value any) string {
	if duration, ok := value.(time.Duration); ok {
		return strconv.FormatFloat(float64(duration)/float64(time.Millisecond), 'f', -1, 64)
	}
	if names, ok := value.([]string); ok {
		return strings.Join(names, ",")
	}
	return fmt.Sprint(value)
}
