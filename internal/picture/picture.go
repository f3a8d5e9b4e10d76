// Package picture makes images small enough for a model to take.
package picture

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // decoders register themselves
	"image/jpeg"
	"image/png"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp"
)

const (
	// MaxSide is the longest side, in pixels, of an image that goes to a model.
	MaxSide = 1200
	// MaxFile is the largest image file that is read.
	MaxFile = 50 << 20
	// maxBytes stays under the 5 MB that vendors allow once base64 has added a third.
	maxBytes  = 3_700_000
	maxPixels = 64_000_000
)

// Picture is an encoded image.
type Picture struct {
	Data          []byte
	MIMEType      string
	Width, Height int
	// Scaled says that the original was larger.
	Scaled bool
}

// Fit returns a PNG, JPEG, GIF or WebP image as it is if it is small and upright enough, and
// otherwise turned the right way up and scaled down so that its longest side is at most maxSide.
func Fit(data []byte, maxSide int) (Picture, error) {
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return Picture{}, fmt.Errorf("the image is damaged: %w", err)
	}
	if header.Width*header.Height > maxPixels {
		return Picture{}, fmt.Errorf("the image is %dx%d, over the limit of %d megapixels", header.Width, header.Height, maxPixels/1_000_000)
	}
	longest := max(header.Width, header.Height)
	turn := orientation(data)
	if longest <= maxSide && len(data) <= maxBytes && turn == upright {
		return Picture{Data: data, MIMEType: "image/" + format, Width: header.Width, Height: header.Height}, nil
	}
	source, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return Picture{}, fmt.Errorf("the image is damaged: %w", err)
	}
	side := min(longest, maxSide)
	small := image.NewRGBA(image.Rect(0, 0, max(1, header.Width*side/longest), max(1, header.Height*side/longest)))
	draw.BiLinear.Scale(small, small.Rect, source, source.Bounds(), draw.Src, nil)
	fitted, err := encode(turned(small, turn), format)
	fitted.Scaled = side < longest
	return fitted, err
}

// encode keeps screenshots and drawings lossless where that fits.
func encode(small *image.RGBA, format string) (Picture, error) {
	picture := Picture{MIMEType: "image/png", Width: small.Rect.Dx(), Height: small.Rect.Dy()}
	var out bytes.Buffer
	var err error
	if format != "jpeg" {
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, small)
	}
	if format == "jpeg" || out.Len() > maxBytes {
		out.Reset()
		picture.MIMEType = "image/jpeg"
		err = jpeg.Encode(&out, small, &jpeg.Options{Quality: 85})
	}
	picture.Data = out.Bytes()
	return picture, err
}
