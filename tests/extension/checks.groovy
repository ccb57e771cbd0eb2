// What the files of checks share. Each check has images of its own, which are copies of the slides in CHECKS_SLIDES.
import java.awt.image.BufferedImage
import java.nio.file.*
import qupath.ext.cervipath.Cervipath
import qupath.ext.cervipath.bridge.*
import qupath.ext.cervipath.core.cases.*
import qupath.ext.cervipath.core.engine.*
import qupath.ext.cervipath.core.images.*
import qupath.ext.cervipath.core.results.*
import qupath.ext.cervipath.core.review.*
import qupath.lib.images.servers.ImageServers
import qupath.lib.objects.PathObjects
import qupath.lib.objects.classes.PathClass
import qupath.lib.projects.Projects
import qupath.lib.regions.ImagePlane
import qupath.lib.roi.ROIs

def (slides, work) = ['SLIDES', 'WORK'].collect { Path.of(System.getenv("CHECKS_$it")) }
String model = System.getenv('CHECKS_MODEL')
def outcomes = [:]

def check = { String name, Closure steps ->
    try {
        steps()
        outcomes[name] = ''
    } catch (Throwable failure) {
        outcomes[name] = failure.toString() + '\n' + failure.stackTrace.findAll { it.fileName ==~ /.*groovy/ || it.className =~ 'cervipath' }.join('\n')
    }
    Disk.write(work.resolve('outcomes.json'), Json.write(outcomes))
}
def refusal = { action -> try { action(); 'none' } catch (RuntimeException error) { error.message } }
def newProject = { String name -> Projects.createProject(Files.createDirectories(work.resolve(name)).toFile(), BufferedImage) }

// As QuPath adds an image by default: with no type and no data.
def addImage = { project, String name, String slide, String caseName = null ->
    def file = work.resolve(name)
    if (Files.notExists(file)) Files.copy(slides.resolve(slide + '.tif'), file)
    def server = ImageServers.buildServer(file.toUri())
    def entry = project.addImage(server.builder)
    entry.imageName = name
    if (caseName) entry.metadata.Case = caseName
    server.close()
    project.syncChanges()
    entry
}
def findingsOf = { entry -> Finding.all(entry.readImageData()) }
def marginAcross = { entry ->
    double x = findingsOf(entry)[0].object().ROI.centroidX
    def line = ROIs.createLineROI(x, 0, x, entry.readImageData().serverMetadata.height, ImagePlane.defaultPlane)
    PathObjects.createAnnotationObject(line, PathClass.fromString('Endocervical margin'))
}
def caseOf = { api, entry -> api.cases().find { entry in it.entries() } }
