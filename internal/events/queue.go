package events

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"
)

// messageOverhead is about what a message's key and its place in a queue take.
const messageOverhead = 160

// A Message is the body of one POST, under a key that sorts by when it is due.
type Message struct {
	Key  string
	Body []byte
}

// Keys are stored: "due created id", with the times in Unix nanoseconds.
func newMessage(due, created time.Time, id string, body []byte) Message {
	return Message{fmt.Sprintf("%019d %d %s", due.UnixNano(), created.UnixNano(), id), body}
}

// KeyAfter returns a key that sorts right after those of the messages that are due by t.
func KeyAfter(t time.Time) string { return fmt.Sprintf("%019d", t.UnixNano()+1) }

func (m Message) parse() (created time.Time, id string) {
	var due, nanos int64
	_, _ = fmt.Sscanf(m.Key, "%d %d %s", &due, &nanos, &id) // a damaged key is no reason to keep the body back
	return time.Unix(0, nanos), id
}

// Size counts an event for each line of the body.
func (m Message) Size() Size {
	return Size{max(bytes.Count(m.Body, []byte("\n")), 1), len(m.Body) + messageOverhead}
}

// A Size is that of some messages.
type Size struct{ Events, Bytes int }

// grow adds the size of messages to s, or takes it away if sign is -1.
func (s *Size) grow(sign int, messages ...Message) {
	for _, m := range messages {
		size := m.Size()
		s.Events += sign * size.Events
		s.Bytes += sign * size.Bytes
	}
}

// A Queue keeps messages beyond the process, in the order of their keys. It gets one call at a time.
type Queue interface {
	// Update removes and adds messages, all or none, and returns the size of what
	// then waits. It is called several times a second, also with nothing to do.
	Update(remove, add []Message) (Size, error)
	// Due returns the first n, or fewer, of the messages that are due by now.
	Due(now time.Time, n int) ([]Message, error)
	Close() error
}

// A buffer keeps messages in memory, in the order of their keys.
type buffer struct {
	messages []Message
	Size
}

func (b *buffer) search(key string) (place int, found bool) {
	return slices.BinarySearchFunc(b.messages, key, func(m Message, key string) int { return strings.Compare(m.Key, key) })
}

func (b *buffer) add(messages ...Message) {
	for _, m := range messages {
		i, _ := b.search(m.Key)
		b.messages = slices.Insert(b.messages, i, m)
		b.grow(+1, m)
	}
}

// remove reports whether m was there. It closes the gap from the front, near which messages leave.
func (b *buffer) remove(m Message) bool {
	i, found := b.search(m.Key)
	if found {
		copy(b.messages[1:], b.messages[:i])
		b.messages[0] = Message{}
		b.messages = b.messages[1:]
		b.grow(-1, m)
	}
	return found
}

// first returns a copy of up to n messages.
func (b *buffer) first(n int) []Message { return slices.Clone(b.messages[:min(n, len(b.messages))]) }
