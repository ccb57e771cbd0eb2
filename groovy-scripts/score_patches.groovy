// Scores every image of a project with a patch model, and saves the tiles. Needs the Cervipath extension.
//
//   QuPath script score_patches.groovy --args PROJECT --args MODEL.onnx
//
// In the script editor, open the project, name the model below, and choose Run (not Run for project).
import qupath.ext.cervipath.Cervipath

String model = ''  // the path of a file from `cervipath patches export`

if (args) {
    if (args.size() != 2) throw new IllegalArgumentException('Give --args PROJECT --args MODEL.onnx.')
    model = args[1]
}
def cervipath = args ? Cervipath.open(args[0]) : Cervipath.of(getProject())

cervipath.patches(model).scoreProject().each { println it }
