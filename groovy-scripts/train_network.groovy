// Teaches a tissue network from a project's signed-out diagnoses, and any strokes. Needs the Cervipath extension.
//
//   QuPath script train_network.groovy --args PROJECT [--args STEPS]
//
// It continues from the project's chosen network, if there is one. The new network is chosen unless the engine objects or
// doubts a diagnosis, which is then printed. In the script editor, open the project and choose Run (not Run for project).
import qupath.ext.cervipath.Cervipath

if (args && (args.size() > 2 || args.size() == 2 && !(args[1] ==~ /[1-9]\d{0,5}/))) {
    throw new IllegalArgumentException('Give --args PROJECT, and a number of steps if you like.')
}
def cervipath = args ? Cervipath.open(args[0]) : Cervipath.of(getProject())

println cervipath.teach('network', 8, args?.size() == 2 ? args[1] as Integer : null)
