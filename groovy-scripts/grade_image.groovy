// Grades one image, and draws the evidence on it. Needs the Cervipath extension.
//
//   QuPath script grade_image.groovy --args PROJECT --args CLASSIFIER --args IMAGE
//
// In the script editor, open the image, name the classifier below, and run.
import qupath.ext.cervipath.Cervipath

String classifier = ''  // one of the project's pixel classifiers, or the path of a file

if (args) {
    if (args.size() != 3) throw new IllegalArgumentException('Give --args PROJECT --args CLASSIFIER --args IMAGE.')
    def cervipath = Cervipath.open(args[0])
    println cervipath.grade(cervipath.entry(args[2]), args[1])
} else {
    println Cervipath.of(getProject()).grade(getCurrentImageData() as qupath.lib.images.ImageData, classifier)
}
