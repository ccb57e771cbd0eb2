// Installs the Cervipath extension with no dialog, for a computer that runs QuPath headless.
//
//   QuPath script install_extension.groovy --args JAR
import qupath.lib.gui.UserDirectoryManager
import qupath.lib.gui.prefs.PathPrefs

import java.nio.file.Files
import java.nio.file.Path

if (args.size() != 1 || !(new File(args[0]).with { file && name ==~ /qupath-extension-cervipath.*\.jar/ })) {
    throw new IllegalArgumentException('Give --args JAR, the path of qupath-extension-cervipath-VERSION.jar.')
}
def jar = Path.of(args[0])

// QuPath loads extensions only from its user directory, which is unset at first.
def directories = UserDirectoryManager.instance
if (directories.userPath == null) {
    directories.userPath = Files.createDirectories(PathPrefs.defaultQuPathUserDirectory)
    PathPrefs.savePreferences()
}
def folder = Files.createDirectories(directories.extensionsPath)
def content = Files.readAllBytes(jar)
folder.toFile().eachFileMatch(~/qupath-extension-cervipath.*\.jar/) { Files.delete(it.toPath()) }
println "Installed ${Files.write(folder.resolve(jar.fileName), content)}"
