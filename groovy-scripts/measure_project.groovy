// Measures and saves every image of a project that no model has graded. Needs the Cervipath extension, but no model.
//
//   QuPath script measure_project.groovy --args PROJECT [--args DIR]
//
// In the script editor, open the project and choose Run (not Run for project).
import qupath.ext.cervipath.Cervipath

String folder = ''  // where to export the results too, if anywhere

if (args) {
    if (args.size() > 2) throw new IllegalArgumentException('Give --args PROJECT, and --args DIR to export.')
    folder = args.size() == 2 ? args[1] : ''
}
def cervipath = args ? Cervipath.open(args[0]) : Cervipath.of(getProject())

def batch = cervipath.measureProject()
batch.results().each { println it }
if (folder) println "Open ${cervipath.exportResults(folder)}"
batch.check()
