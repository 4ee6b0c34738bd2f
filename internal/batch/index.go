package batch

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"slices"
)

const (
	pageSlots = 256
	maxPages  = 64 // in memory, while a temporary file takes the others
)

// An index maps line numbers to places. Only pages that are in use exist, so
// a huge number costs no more than a small one. The zero value is empty.
type index struct {
	pages   map[int]*page
	evicted map[int]int64 // where in the scratch file a page is
	scratch scratch
}

type page [pageSlots * 8]byte

// A place is where a result starts in a file. The zero value is nowhere.
type place uint64

func placeAt(offset int64, answered bool) place {
	p := place(offset+1) << 1
	if answered {
		p |= 1
	}
	return p
}

func (p place) offset() int64  { return int64(p>>1) - 1 }
func (p place) answered() bool { return p&1 != 0 }

func (x *index) get(n int) (place, error) {
	if _, evicted := x.evicted[n/pageSlots]; !evicted && x.pages[n/pageSlots] == nil {
		return 0, nil
	}
	slot, err := x.slot(n)
	return place(binary.LittleEndian.Uint64(slot)), err
}

func (x *index) set(n int, p place) error {
	slot, err := x.slot(n)
	binary.LittleEndian.PutUint64(slot, uint64(p))
	return err
}

// slot returns the bytes of n's place, which after an error are a stand-in.
func (x *index) slot(n int) (_ []byte, err error) {
	id := n / pageSlots
	p := x.pages[id]
	if p == nil {
		if x.pages == nil {
			x.pages, x.evicted = map[int]*page{}, map[int]int64{}
		}
		if len(x.pages) >= maxPages {
			x.evict()
		}
		p = new(page)
		if at, ok := x.evicted[id]; ok {
			_, err = x.scratch.file.ReadAt(p[:], at)
		}
		if err == nil {
			x.pages[id] = p
		}
	}
	return p[n%pageSlots*8:], err
}

// evict moves pages to the scratch file. Those that it cannot take just stay.
func (x *index) evict() {
	for id, p := range x.pages {
		var err error
		at, ok := x.evicted[id]
		if ok {
			_, err = x.scratch.file.WriteAt(p[:], at)
		} else {
			at = x.scratch.size
			_, err = x.scratch.Write(p[:])
		}
		if err != nil {
			return
		}
		x.evicted[id] = at
		delete(x.pages, id)
	}
}

// each visits the places in the order of their numbers, until visit fails.
func (x *index) each(visit func(place) error) error {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(x.pages)), maps.Keys(x.evicted))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		for i := range pageSlots {
			p, err := x.get(id*pageSlots + i)
			if err == nil && p != 0 {
				err = visit(p)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *index) close() {
	x.scratch.close()
	*x = index{}
}

// read returns the line at p in file, without its line end, in buf if it fits.
func (p place) read(file io.ReaderAt, buf []byte) ([]byte, error) {
	for buf = buf[:0]; ; {
		have, step := len(buf), max(len(buf), 1024)
		buf = slices.Grow(buf, step)
		n, err := file.ReadAt(buf[have:have+step], p.offset()+int64(have))
		buf = buf[:have+n]
		if end := bytes.IndexByte(buf[have:], '\n'); end >= 0 {
			buf, err = buf[:have+end], io.EOF
		}
		if err == io.EOF {
			return bytes.TrimRight(buf, "\r"), nil
		}
		if err != nil {
			return nil, err
		}
	}
}
