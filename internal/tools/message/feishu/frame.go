package feishu

import (
	"encoding/binary"
	"errors"
	"slices"
)

// The fields of a frame of the long connection, which is a protobuf message, and of its headers.
const (
	seqField, logField, serviceField, methodField, headerField, payloadField = 1, 2, 3, 4, 5, 8
	keyField, valueField                                                     = 1, 2
)

// field is one field of a protobuf message: a number, or bytes if those are not nil.
type field struct {
	id, number uint64
	bytes      []byte
}

// frame keeps its fields as they came, since an event is acknowledged by sending it back.
type frame []field

func decodeFrame(data []byte) (f frame, err error) {
	const varint, lengthDelimited = 0, 2
	for len(data) > 0 {
		tag, tagSize := binary.Uvarint(data)
		number, size := binary.Uvarint(data[max(tagSize, 0):])
		if tagSize <= 0 || size <= 0 {
			return nil, errors.New("the frame is cut short")
		}
		switch data = data[tagSize+size:]; {
		case tag&7 == varint:
			f = append(f, field{id: tag >> 3, number: number})
		case tag&7 == lengthDelimited && number <= uint64(len(data)):
			f, data = append(f, field{id: tag >> 3, bytes: data[:number]}), data[number:]
		default:
			return nil, errors.New("the frame is not Feishu's")
		}
	}
	return f, nil
}

func (f frame) encode() (data []byte) {
	for _, each := range f {
		if each.bytes == nil {
			data = binary.AppendUvarint(binary.AppendUvarint(data, each.id<<3), each.number)
		} else {
			data = append(binary.AppendUvarint(binary.AppendUvarint(data, each.id<<3|2), uint64(len(each.bytes))), each.bytes...)
		}
	}
	return data
}

func (f frame) bytes(id uint64) []byte {
	if i := slices.IndexFunc(f, func(each field) bool { return each.id == id }); i >= 0 {
		return f[i].bytes
	}
	return nil
}

func (f frame) header(key string) string {
	for _, each := range f {
		if each.id != headerField {
			continue
		}
		if pair, err := decodeFrame(each.bytes); err == nil && string(pair.bytes(keyField)) == key {
			return string(pair.bytes(valueField))
		}
	}
	return ""
}

func header(key, value string) field {
	return field{id: headerField, bytes: frame{{id: keyField, bytes: []byte(key)}, {id: valueField, bytes: []byte(value)}}.encode()}
}

// ping has all four numbers, since the message requires them.
func ping(service uint64) []byte {
	return frame{{id: seqField}, {id: logField}, {id: serviceField, number: service}, {id: methodField}, header("type", "ping")}.encode()
}

func (f frame) acknowledgement() []byte {
	kept := slices.DeleteFunc(slices.Clone(f), func(each field) bool { return each.id == payloadField })
	return append(kept, field{id: payloadField, bytes: []byte(`{"code":200}`)}).encode()
}
