// Puts the results of `cervipath grade` on a project's images. Needs the Cervipath extension, but no Python.
//
//   QuPath script import_results.groovy --args PROJECT --args DIR
//
// In the script editor, open the project and run. It asks for the folder.
import qupath.ext.cervipath.Cervipath
import qupath.fx.dialogs.FileChoosers

if (args ? args.size() != 2 : !getQuPath()) throw new IllegalArgumentException('Give --args PROJECT --args DIR.')
def cervipath = args ? Cervipath.open(args[0]) : Cervipath.of(getProject())
String folder = args ? args[1] : FileChoosers.promptForDirectory('Choose the results folder', null)
if (folder == null) return

def batch = cervipath.importResults(folder)
batch.results().each { println it }
batch.check()
