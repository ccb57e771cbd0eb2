// Writes a project's grades and reviews as a table, with a report for each slide. Needs the Cervipath extension.
//
//   QuPath script export_results.groovy --args PROJECT --args DIR
//
// In the script editor, open the project and run. It asks for the folder.
import qupath.ext.cervipath.Cervipath
import qupath.fx.dialogs.FileChoosers

if (args ? args.size() != 2 : !getQuPath()) throw new IllegalArgumentException('Give --args PROJECT --args DIR.')
def cervipath = args ? Cervipath.open(args[0]) : Cervipath.of(getProject())
String folder = args ? args[1] : FileChoosers.promptForDirectory('Choose a folder for the results', null)
if (folder != null) println "Open ${cervipath.exportResults(folder)}"
