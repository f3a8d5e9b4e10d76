package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

const (
	upright        = 1
	orientationTag = 0x0112
)

// orientation returns the Exif orientation, 1 to 8, by which a camera says how it was held. Models do not read it.
func orientation(data []byte) int {
	_, exif, _ := bytes.Cut(data[:min(len(data), 128<<10)], []byte("Exif\x00\x00"))
	if len(exif) < 8 {
		return upright
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := exif[min(uint64(order.Uint32(exif[4:])), uint64(len(exif)-2)):]
	for count, entry := order.Uint16(directory), directory[2:]; count > 0 && len(entry) >= 12; count, entry = count-1, entry[12:] {
		if value := int(order.Uint16(entry[8:])); order.Uint16(entry) == orientationTag && value >= 1 && value <= 8 {
			return value
		}
	}
	return upright
}

// turned returns the image as it is meant to be seen.
func turned(stored *image.RGBA, orientation int) *image.RGBA {
	if orientation == upright {
		return stored
	}
	width, height := stored.Rect.Dx(), stored.Rect.Dy()
	sideways := orientation >= 5
	mirrorX := orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8
	mirrorY := orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7
	shown := image.NewRGBA(stored.Rect)
	if sideways {
		shown = image.NewRGBA(image.Rect(0, 0, height, width))
	}
	for y := range height {
		for x := range width {
			toX, toY := x, y
			if mirrorX {
				toX = width - 1 - x
			}
			if mirrorY {
				toY = height - 1 - y
			}
			if sideways {
				toX, toY = toY, toX
			}
			shown.SetRGBA(toX, toY, stored.RGBAAt(x, y))
		}
	}
	return shown
}
