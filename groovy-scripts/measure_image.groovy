// Measures one image, and grades any lesion that is outlined on it. Needs the Cervipath extension, but no model.
//
//   QuPath script measure_image.groovy --args PROJECT --args IMAGE
//
// In the script editor, open the image and run.
import qupath.ext.cervipath.Cervipath

if (args) {
    if (args.size() != 2) throw new IllegalArgumentException('Give --args PROJECT --args IMAGE.')
    def cervipath = Cervipath.open(args[0])
    println cervipath.measure(cervipath.entry(args[1]))
} else {
    println Cervipath.of(getProject()).measure(getCurrentImageData() as qupath.lib.images.ImageData)
}
