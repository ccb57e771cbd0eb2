// Grades and saves every image of a project. Needs the Cervipath extension.
//
//   QuPath script grade_project.groovy --args PROJECT --args CLASSIFIER [--args DIR]
//
// In the script editor, open the project, name the classifier below, and choose Run (not Run for project).
import qupath.ext.cervipath.Cervipath

String classifier = ''  // one of the project's pixel classifiers, or the path of a file
String folder = ''      // where to export the results too, if anywhere

if (args) {
    if (args.size() !in 2..3) throw new IllegalArgumentException('Give --args PROJECT --args CLASSIFIER, and --args DIR to export.')
    (classifier, folder) = args.drop(1).toList()
}
def cervipath = args ? Cervipath.open(args[0]) : Cervipath.of(getProject())

def batch = cervipath.gradeProject(classifier)
batch.results().each { println it }
if (folder) println "Open ${cervipath.exportResults(folder)}"
batch.check()
