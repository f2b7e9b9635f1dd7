package mark

import "slices"

// Assign records w unless its key is taken, and returns the entry that stands.
// The first state folder to be assigned a key keeps it, so that two workers
// never both start the same work.
func Assign(list *[]Work, w Work) (standing Work, added bool) {
	if i := index(*list, w.Key); i >= 0 {
		return (*list)[i], false
	}
	*list = append(*list, w)
	return w, true
}

// End records that the work is over, and reports whether that is news.
func End(list []Work, key string) bool {
	i := index(list, key)
	if i < 0 || list[i].Ended {
		return false
	}
	list[i].Ended = true
	return true
}

// Unfinished returns the work that may still be running, less the keys in stopped.
func Unfinished(list []Work, stopped ...string) []Work {
	return slices.DeleteFunc(slices.Clone(list), func(w Work) bool { return w.Ended || slices.Contains(stopped, w.Key) })
}

func index(list []Work, key string) int {
	return slices.IndexFunc(list, func(w Work) bool { return w.Key == key })
}
