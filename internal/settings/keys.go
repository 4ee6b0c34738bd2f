package settings

import (
	"strings"

	"github.com/aldrinleal/garrascript/script"
	"github.com/aldrinleal/garrascript/yamlfm"
)

func (s *Settings) applyScript(sc *script.Script) error {
	for _, stray := range sc.Strays {
		if new(Settings).applyKey(stray, sc) == nil {
			err := stray.Errorf("%s is a setting, but none is read here", stray.Key)
			err.Hint = "settings go above a classic script's first ---, and in a skill's metadata.garrascript"
			return err
		}
	}
	for _, setting := range sc.Settings {
		if err := s.applyKey(setting, sc); err != nil {
			return err
		}
	}
	return nil
}

func (s *Settings) applyKey(setting script.Setting, sc *script.Script) error {
	r, nearest := find(author, (*row).key, setting.Key)
	if r == nil {
		if r, _ := find(user, (*row).key, strings.ReplaceAll(setting.Key, "-", "_")); r != nil && r.from == user {
			return setting.Errorf("%s is not a script's setting; its user gives %s or %s", setting.Key, r.option(), r.variable())
		}
		return setting.Errorf("unknown setting %q%s", setting.Key, didYouMean(nearest))
	}
	var want error
	value := setting.Value
	switch {
	case value.Kind == yamlfm.Null:
	case r.setNode != nil:
		if err := r.setNode(s, value, sc); err != nil {
			return setting.Errorf("%s: %v", setting.Key, err)
		}
	case isScalar(value):
		want = r.apply(s, value.Text)
	case value.Kind == yamlfm.Sequence && r.setList != nil:
		var items []string
		for _, item := range value.Items {
			if !isScalar(item) {
				return setting.Errorf("%s takes a list of single values, not one that holds %v", setting.Key, item.Kind)
			}
			items = append(items, item.Text)
		}
		if want := r.setList(s, items); want != nil {
			return setting.Errorf("%s must be %v, not %q", setting.Key, want, items)
		}
	default:
		return setting.Errorf("%s takes one value, not %v", setting.Key, value.Kind)
	}
	if want != nil {
		return setting.Errorf("%s must be %v, not %q", setting.Key, want, value.Text)
	}
	return nil
}

func isScalar(n *yamlfm.Node) bool {
	return n.Kind != yamlfm.Null && n.Kind != yamlfm.Sequence && n.Kind != yamlfm.Mapping
}
