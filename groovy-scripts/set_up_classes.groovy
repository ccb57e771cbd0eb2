// Adds Cervipath's eight tissue classes to a project's class list. Classes that are there already stay as they are.
//
//   QuPath script set_up_classes.groovy --args PROJECT
//
// In the script editor, run it with the project open.
import com.google.gson.JsonParser
import qupath.fx.utils.FXUtils
import qupath.lib.common.ColorTools
import qupath.lib.objects.classes.PathClass
import qupath.lib.projects.ProjectIO
import qupath.lib.scripting.ScriptAttributes

import java.awt.image.BufferedImage

def project = args ? loadProject(new File(args[0])) : getProject()
if (!project) fail 'No project is open. Open one, or name it with --args PROJECT.'

def wanted = readModelFile('classes.json').get('classes').collect { entry ->
    def (red, green, blue) = entry.get('color')*.asInt
    PathClass.fromString(entry.get('name').asString, ColorTools.packRGB(red, green, blue))
}
def gui = args ? null : getQuPath()
def missing = wanted - (gui ? gui.availablePathClasses : project.pathClasses)
if (gui) {
    // QuPath writes the list that it shows over the project's.
    FXUtils.callOnApplicationThread { gui.availablePathClasses.addAll(missing) }
}
project.pathClasses = gui ? gui.availablePathClasses : project.pathClasses + missing
// QuPath only logs a failure to write them.
if (wanted - loadProject(project.path.toFile()).pathClasses) fail "Cannot write to $project.path.parent. Check that it is not read-only."
println missing ? "Added ${missing.join(', ')}." : 'The project has all the classes already.'

def loadProject(File path) {
    def file = path.directory ? new File(path, 'project.qpproj') : path
    if (!file.file) fail "There is no project at $file. Name a .qpproj file."
    ProjectIO.loadProject(file.absoluteFile, BufferedImage)
}

/** From the models folder beside this script's own, or else from the extension's jar. */
def readModelFile(String name) {
    def script = binding.variables[ScriptAttributes.FILE_PATH]
    def file = script ? new File(new File(script as String).canonicalFile.parentFile, "../models/$name") : null
    def url = file?.file ? file.toURI().toURL() : getClass().classLoader.getResource("cervipath/models/$name")
    if (!url) fail "Cannot find models/$name. Keep the models folder beside groovy-scripts, or install the extension."
    JsonParser.parseString(url.getText('UTF-8'))
}

def fail(String message) {
    throw new IllegalArgumentException(message).tap { stackTrace = [] }
}
