// The half of extension.py that runs in QuPath. Arguments: the project, the classifier's file, and what to time.
import qupath.ext.cervipath.Cervipath
import qupath.lib.classifiers.pixel.PixelClassificationImageServer
import qupath.lib.images.servers.ImageServerProvider
import qupath.opencv.ml.pixel.PixelClassifiers

import java.nio.file.Path
import java.util.concurrent.Callable
import java.util.concurrent.Executors

def (projectFile, classifier, task) = args
def cervipath = Cervipath.open(projectFile)
def entry = cervipath.images().entries().first()
def timed = { String name, Closure work ->
    // No run may find the slide's tiles, or its own answers, in QuPath's cache.
    ImageServerProvider.getCache(BufferedImage).clear()
    long start = System.nanoTime()
    work()
    println "TIMED $name=${(System.nanoTime() - start) / 1e9}"
}

if (task == 'grade') {
    timed('extension, starting the engine') { cervipath.grade(entry, classifier) }
    timed('extension, engine running') { cervipath.grade(entry, classifier) }
    return
}

def data = entry.readImageData()
def (x, y, width, height) = args.drop(3)*.toInteger()
// As the viewer's overlay does: every tile that the view touches, on a pool of threads.
def screenful = { server ->
    def view = RegionRequest.createInstance(server.path, server.getDownsampleForResolution(0), x, y, width, height)
    def pool = Executors.newFixedThreadPool(Runtime.runtime.availableProcessors())
    pool.invokeAll(server.tileRequestManager.getTileRequests(view).collect { tile ->
        { -> server.readRegion(tile.regionRequest) } as Callable
    })*.get()
    pool.shutdown()
}
def ours, theirs
timed('overlay, opening the classifier') { ours = cervipath.pixelClassifier(classifier).serverFor(data) }
timed('overlay, first screenful') { screenful(ours) }
3.times { timed('overlay, later screenfuls') { screenful(ours) } }
timed('QuPath, opening the classifier') {
    theirs = new PixelClassificationImageServer(data, PixelClassifiers.readClassifier(Path.of(classifier)), 'theirs', null)
}
timed('QuPath, first screenful') { screenful(theirs) }
timed('QuPath, later screenfuls') { screenful(theirs) }
