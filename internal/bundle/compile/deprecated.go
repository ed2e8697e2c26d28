package compile

// Keeps names a stateful resource that the next Want declares.
//
// Deprecated: use WantCritical.
func (f *File) Keeps(name string) { f.keeps = append(f.keeps, name) }
