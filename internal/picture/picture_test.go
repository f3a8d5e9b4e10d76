package picture

import (
	"bytes"
	"image"
	"image/draw"
	"image/jpeg"
	"slices"
	"testing"
)

func TestPhotosAreTurnedUpright(t *testing.T) {
	stored := image.NewGray(image.Rect(0, 0, 64, 32))
	draw.Draw(stored, image.Rect(0, 0, 16, 16), image.White, image.Point{}, draw.Src)
	var plain bytes.Buffer
	if err := jpeg.Encode(&plain, stored, nil); err != nil {
		t.Fatal(err)
	}
	// Where the stored top left corner is meant to be seen.
	for value, corner := range map[byte]image.Point{1: {2, 2}, 2: {61, 2}, 3: {61, 29}, 4: {2, 29}, 5: {2, 2}, 6: {29, 2}, 7: {29, 61}, 8: {2, 61}} {
		exif := []byte("\xff\xe1\x00\x1eExif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(value) + "\x00\x00")
		fitted, err := Fit(slices.Concat(plain.Bytes()[:2], exif, plain.Bytes()[2:]), MaxSide)
		if err != nil {
			t.Fatal(err)
		}
		shown, _ := jpeg.Decode(bytes.NewReader(fitted.Data))
		if red, _, _, _ := shown.At(corner.X, corner.Y).RGBA(); red < 0x8000 || (fitted.Width == 32) != (value >= 5) {
			t.Errorf("orientation %d gives %dx%d without the corner at %v", value, fitted.Width, fitted.Height, corner)
		}
	}
}
