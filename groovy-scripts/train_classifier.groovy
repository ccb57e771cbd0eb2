// Trains a pixel classifier from a project's annotations, and saves it among the project's pixel classifiers.
//
//   QuPath script train_classifier.groovy --args PROJECT --args 3|8 --args RECIPE --args NAME [--args SEED]
//
// In the script editor, open the project, check these settings, and run.
def classSet = '8'          // '3' or '8'
def recipeName = 'texture'  // 'texture' or 'paper'
def name = "cervipath-$classSet-$recipeName"
def seed = '0'

import com.google.gson.JsonParser
import groovy.transform.CompileStatic
import org.bytedeco.javacpp.PointerScope
import org.bytedeco.javacpp.indexer.FloatIndexer
import org.bytedeco.opencv.global.opencv_core
import org.bytedeco.opencv.global.opencv_ml
import org.bytedeco.opencv.opencv_core.Mat
import org.bytedeco.opencv.opencv_core.TermCriteria
import org.bytedeco.opencv.opencv_ml.RTrees
import org.bytedeco.opencv.opencv_ml.StatModel
import org.bytedeco.opencv.opencv_ml.TrainData
import org.locationtech.jts.algorithm.MinimumDiameter
import org.locationtech.jts.algorithm.locate.IndexedPointInAreaLocator
import org.locationtech.jts.geom.*
import org.locationtech.jts.geom.util.*
import qupath.lib.classifiers.Normalization
import qupath.lib.classifiers.pixel.PixelClassifierMetadata
import qupath.lib.common.ColorTools
import qupath.lib.common.GeneralTools
import qupath.lib.images.ImageData
import qupath.lib.images.servers.*
import qupath.lib.io.GsonTools
import qupath.lib.io.PathIO
import qupath.lib.objects.classes.PathClass
import qupath.lib.objects.hierarchy.PathObjectHierarchy
import qupath.lib.projects.ProjectIO
import qupath.lib.regions.RegionRequest
import qupath.lib.scripting.ScriptAttributes
import qupath.opencv.ml.FeaturePreprocessor
import qupath.opencv.ops.ImageDataOp

import java.awt.image.BufferedImage
import java.nio.file.Files
import java.nio.file.StandardCopyOption
import java.util.concurrent.*

if (args) {
    if (args.size() !in 4..5) fail 'Give --args PROJECT --args 3|8 --args RECIPE --args NAME, and a seed if you like.'
    (classSet, recipeName, name, seed) = args.drop(1).toList() + seed
}
def catalogue = readModelFile('classes.json')
def outputOfTissue = catalogue.get('sets').get(classSet)*.asString
if (!outputOfTissue) fail "There is no set of $classSet classes. Choose 3 or 8."
if (!(seed ==~ /\d{1,9}/)) fail "The seed is $seed. Give a whole number from 0 up."
if (!GeneralTools.isValidFilename(name)) fail "'$name' cannot be a file's name. Name the classifier without slashes or symbols."
def recipe = readModelFile("recipes/${recipeName}.json", 'The recipes are texture and paper.')
def project = args ? loadProject(new File(args[0])) : getProject()
if (!project) fail 'No project is open. Open one, or name it with --args PROJECT.'

// 1. Find what is painted. A tissue is an index into the eight classes.
double pixelSize = recipe.get('pixel_size_um').asDouble
def classes = catalogue.get('classes').toList()
def tissueNames = classes.collect { it.get('name').asString }
def images = readImages(project, classes)
def unused = images.collectMany { it.unused }.countBy { it }
if (unused) {
    println "Warning: annotations of unknown classes were not used: ${unused.collect { k, n -> "$k ($n)" }.join(', ')}. " +
            "The classes are ${tissueNames.join(', ')}."
}
images = images.findAll { it.annotations }
inParallel(images) { image -> paint(image, pixelSize) }
images.each { image ->
    def lost = (image.annotations*.tissue.unique() - image.painted.keySet()).collect { tissueNames[it] }
    if (lost) println "Warning: in $image.name, the annotations of ${lost.join(', ')} lie outside the image or under another class."
}
images = images.findAll { it.painted }
def byIcc = images.collectEntries { [it.icc, it.name] }
if (byIcc.size() > 1) {
    fail "${byIcc[true]} is read with an ICC colour profile and ${byIcc[false]} without, so their colours differ. " +
            "Turn QuPath's OpenSlide ICC preference off, and add the first one again."
}
def tissues = images.collectMany { it.painted.keySet() }.unique().sort()
def outputs = tissues.groupBy { outputOfTissue[it] }
if (outputs.size() < 2) {
    fail "Training needs annotations of at least two classes, and found ${outputs.keySet().join(', ') ?: 'none'}. " +
            "Give annotations these classes: ${tissueNames.join(', ')}."
}

// 2. Draw samples, equally from each class and from each image that has it.
def random = new Random(seed as long)
outputs.values().eachWithIndex { members, label ->
    members.each { tissue ->
        int quota = recipe.get('samples').asInt.intdiv(outputs.size() * members.size())
        def holders = images.findAll { it.painted[tissue] }
        [holders, shareOut(quota, holders.collect { it.painted[tissue].sum { it.area } })].transpose().each { image, count ->
            image.samples.addAll(scatter(image.painted[tissue], count, label, random))
        }
    }
}
List<Sample> samples = images.collectMany { it.samples }
println "Measuring ${samples.size()} pixels in ${images.size()} images"
def features = GsonTools.instance.fromJson(recipe.get('features').toString(), ImageDataOp)
images.collate(4 * Runtime.runtime.availableProcessors()).each { measureImages(it, features) }

// 3. Grow the forest.
def forest = readModelFile('forest.json').asMap().collectEntries { key, value -> [key, value.asInt] }
println "Growing $forest.trees trees"
def table = asTable(samples)
def preprocessor = standardise(table)
def (model, trees) = growForest(table, samples*.label as int[], forest, recipe.get('most_nodes').asInt, random)

// 4. Save it in QuPath's format, with Cervipath's notes.
def pathClasses = outputs.collect { output, members ->
    def (red, green, blue) = classes[members.last()].get('color')*.asInt
    PathClass.fromString(output, ColorTools.packRGB(red, green, blue))
}.indexed()
def metadata = new PixelClassifierMetadata.Builder()
        .inputResolution(new PixelCalibration.Builder().pixelSizeMicrons(pixelSize, pixelSize).build())
        .inputShape(512, 512).setChannelType(ImageServerMetadata.ChannelType.CLASSIFICATION)
        .outputChannels(pathClasses.values().collect { ImageChannel.getInstance(it.name, it.color) })
        .classificationLabels(pathClasses).build()
def ops = [recipe.get('features').get('op'),
           [type: 'op.ml.feature-preprocessor', preprocessor: preprocessor],
           [type: 'op.ml.opencv-statmodel', model: model, requestProbabilities: false],
           [type: 'op.core.convert', pixelType: 'UINT8']]
def learnt = outputs.keySet().withIndex().collectEntries { output, label ->
    [output, [slides: images.count { label in it.samples*.label }, samples: samples.count { it.label == label }]]
}
def file = project.path.resolveSibling("classifiers/pixel_classifiers/${name - ~/\.json$/}.json")
save(file, trees, [
        pixel_classifier_type: 'OpenCVPixelClassifier',
        metadata             : metadata,
        op                   : [*: recipe.get('features').asMap(), op: [type: 'op.core.sequential', ops: ops]],
        cervipath            : [format_version : 1, recipe: recipeName, seed: seed as int, icc: images[0].icc,
                                training_slides: images*.name, unused_annotations: unused, classes: learnt]])
table.close()
learnt.each { output, counts -> println "$output: $counts.samples pixels from $counts.slides images" }
if ('HSIL' !in outputs) println 'Warning: nothing is annotated as HSIL, so this classifier cannot grade.'
println "Wrote $file"

/** A pixel at the recipe's resolution. */
@CompileStatic
class Sample {
    int x, y, label
    float[] features
}

// ---- Annotations

List<Map> readImages(project, List classes) {
    def plain = { String text -> text.toLowerCase(Locale.ROOT).replaceAll(/[^\p{L}\p{N}]/, '') }
    def tissueOfName = [:]
    classes.eachWithIndex { entry, tissue ->
        [entry.get('name'), *entry.get('synonyms').toList()].each { tissueOfName[plain(it.asString)] = tissue }
    }
    def shown = args ? null : getCurrentImageData()
    def shownEntry = shown ? project.getEntry(shown) : null
    inParallel(project.imageList.toSorted { it.imageName }) { entry ->
        // The image in the viewer counts as it is now, saved or not.
        def hierarchy = entry.is(shownEntry) ? shown.hierarchy : readHierarchy(entry)
        def builder = entry.is(shownEntry) ? shown.server.builder : entry.serverBuilder
        def (known, unknown) = hierarchy.annotationObjects
                .findAll { !it.classification?.startsWith('Cervipath:') && !it.metadata.containsKey('cervipath') }
                .collect { [name: (it.classification ?: '(no class)') + (it.ROI.z || it.ROI.t ? ' (on another plane)' : ''), shape: it.ROI.geometry] }
                .each { it.tissue = tissueOfName[plain(it.name)] }
                .split { it.tissue != null }
        [name: entry.imageName, builder: builder, annotations: known.sort { it.shape.envelopeInternal }, unused: unknown*.name, samples: []]
    }
}

/** The entry itself would hide a damaged file behind an empty hierarchy. A save cut short leaves only the backup. */
def readHierarchy(entry) {
    def file = ['data.qpdata', 'data.qpdata.bkp'].collect { entry.entryPath.resolve(it) }.find { Files.exists(it) }
    try {
        return file == null ? new PathObjectHierarchy() : PathIO.readImageData(file, entry.serverBuilder).hierarchy
    } catch (Exception error) {
        fail "The annotations of $entry.imageName cannot be read ($error). Restore $file from a backup, " +
                'or remove the image from the project.'
    }
}

ImageServer<BufferedImage> openImage(Map image) {
    try {
        return Objects.requireNonNull(image.builder.build())
    } catch (Exception error) {
        fail "Cannot open $image.name ($error.message). If it has moved, open the project in QuPath and say where it is now."
    }
}

/** Polygons by tissue, in the recipe's pixels. Points and lines gain width, and of two that overlap the smaller wins. */
void paint(Map image, double pixelSize) {
    def (metadata, id) = openImage(image).withCloseable { [it.metadata, it.path] }
    double size = metadata.averagedPixelSize
    if (!(size >= 0.05 && size <= 8)) fail "$image.name has no plausible pixel size. Set it in QuPath's Image tab, and save."
    if (!metadata.RGB) fail "$image.name is not an 8-bit RGB image. Remove it or its annotations from the project."
    image.downsample = pixelSize / size
    image.icc = id.contains('(ICC profile)')
    def factory = new GeometryFactory()
    def scale = AffineTransformation.scaleInstance(size / pixelSize, size / pixelSize)
    def frame = scale.transform(factory.toGeometry(new Envelope(0, metadata.width, 0, metadata.height)))
    def shapes = image.annotations.collect { annotation ->
        def scaled = scale.transform(factory.createGeometry(annotation.shape))
        def shape = (scaled.area ? GeometryFixer.fix(scaled) : scaled.buffer(0.75d, 2)).intersection(frame)
        [tissue: annotation.tissue, shape: factory.buildGeometry(PolygonExtracter.getPolygons(shape)), area: shape.area]
    }.findAll { it.area }
    image.painted = [:]
    for (own in shapes) {
        def rivals = shapes.findAll { it.tissue != own.tissue && it.area <= own.area && it.shape.intersects(own.shape) }
        def rest = rivals ? own.shape.difference(factory.buildGeometry(rivals*.shape).union()) : own.shape
        PolygonExtracter.getPolygons(rest).findAll { it.area > 0.1 }.each { image.painted.get(own.tissue, []) << it }
    }
}

// ---- Samples

/** Equal shares, but an image with too few pixels passes the rest on. A class with too few altogether repeats them. */
List<Integer> shareOut(int quota, List<Double> areas) {
    double left = quota
    def level = areas.toSorted().withIndex().collect { area, rank ->
        double even = left / (areas.size() - rank)
        left -= area
        even
    }.max()
    inProportion(quota, areas.sum() > quota ? areas.collect { Math.min(it, level) } : areas)
}

List<Integer> inProportion(int total, List<Double> weights) {
    double sum = weights.sum(), soFar = 0
    weights.collect { weight ->
        long before = Math.round(soFar / sum * total)
        soFar += weight
        (Math.round(soFar / sum * total) - before) as int
    }
}

/** Pixels spread evenly over the polygons, by throwing darts at the snuggest rectangle round each. */
@CompileStatic
List<Sample> scatter(List<Geometry> polygons, int count, int label, Random random) {
    List<Sample> samples = []
    inProportion(count, polygons.collect { it.area }).eachWithIndex { int wanted, int index ->
        def locator = new IndexedPointInAreaLocator(polygons[index])
        Coordinate[] box = MinimumDiameter.getMinimumRectangle(polygons[index]).coordinates
        for (int hits = 0; hits < wanted;) {
            double u = random.nextDouble(), v = random.nextDouble()
            def dart = new Coordinate(box[0].x + u * (box[1].x - box[0].x) + v * (box[3].x - box[0].x),
                                      box[0].y + u * (box[1].y - box[0].y) + v * (box[3].y - box[0].y))
            if (locator.locate(dart) == Location.EXTERIOR) continue
            samples << new Sample(x: (int) dart.x, y: (int) dart.y, label: label)
            hits++
        }
    }
    samples
}

/** Only tiles that hold samples are read, so a slide's size does not matter. */
void measureImages(List<Map> images, ImageDataOp features) {
    def opened = inParallel(images) { new ImageData(openImage(it)) }
    try {
        def tiles = [images, opened].transpose().collectMany { image, data ->
            byTile(image.samples).collect { [data: data, downsample: image.downsample, samples: it] }
        }
        inParallel(tiles) { measureTile(it.data, it.downsample, it.samples, features) }
    } finally {
        opened*.close()
    }
}

@CompileStatic
Collection<List<Sample>> byTile(List<Sample> samples) {
    samples.groupBy { [it.x.intdiv(512), it.y.intdiv(512)] }.values()
}

@CompileStatic
void measureTile(ImageData<BufferedImage> image, double downsample, List<Sample> samples, ImageDataOp features) {
    def server = image.server
    int left = samples*.x.min(), top = samples*.y.min()
    int x = Math.min(server.width - 1, (int) Math.round(left * downsample))
    int y = Math.min(server.height - 1, (int) Math.round(top * downsample))
    int width = (int) Math.ceil((samples*.x.max() + 1 - left) * downsample)
    int height = (int) Math.ceil((samples*.y.max() + 1 - top) * downsample)
    try (def scope = new PointerScope()) {
        Mat values = features.apply(image, RegionRequest.createInstance(server.path, downsample, x, y, width, height))
        FloatIndexer indexer = values.createIndexer()
        for (sample in samples) {
            sample.features = new float[values.channels()]
            indexer.get(Math.min(sample.y - top, values.rows() - 1), Math.min(sample.x - left, values.cols() - 1), sample.features)
        }
    }
}

@CompileStatic
Mat asTable(List<Sample> samples) {
    def table = new Mat(samples.size(), samples[0].features.length, opencv_core.CV_32F)
    FloatIndexer indexer = table.createIndexer()
    samples.eachWithIndex { Sample sample, int row -> indexer.put(row, sample.features) }
    table
}

/** Gives each feature zero mean and unit variance, and returns the description of that step. */
def standardise(Mat table) {
    def step = FeaturePreprocessor.builder().normalize(Normalization.MEAN_VARIANCE).missingValue(0).build(table, true)
    // QuPath scales a constant feature by infinity, which is not JSON. No tree splits on such a feature.
    JsonParser.parseString(GsonTools.instance.toJson(step).replace('Infinity', '1.0'))
}

// ---- Forest

/** OpenCV grows a forest on one core, so each tree is a forest of its own, with its own seed. */
List growForest(Mat table, int[] labels, Map settings, int mostNodes, Random random) {
    new PointerScope().withCloseable {
        // A split reads one feature of many samples, which is quicker with a row for each feature.
        def data = TrainData.create(table.t().asMat(), opencv_ml.COL_SAMPLE, new Mat(labels))
        def model = null
        def trees = inParallel((1..settings.trees).collect { [number: it, seed: random.nextInt()] }) { tree ->
            new PointerScope().withCloseable {
                def rtrees = RTrees.create()
                rtrees.maxDepth = settings.max_depth
                rtrees.minSampleCount = settings.min_sample_count
                rtrees.termCriteria = new TermCriteria(TermCriteria.COUNT, 1, 0)
                opencv_core.setRNGSeed(tree.seed)
                rtrees.train(data)
                if (tree.number == 1) model = GsonTools.instance.toJsonTree(rtrees, StatModel)
                new Tree(rtrees).prune(table, mostNodes.intdiv(settings.trees)).toJson()
            }
        }
        def header = model.get('statmodel').get('opencv_ml_rtrees')
        header.addProperty('ntrees', trees.size())
        header.add('trees', JsonParser.parseString('[]'))
        [model, trees]
    }
}

@CompileStatic
class Tree {
    static final int LEAF = -1
    int[] feature, left, right, label
    float[] threshold

    Tree(RTrees model) {
        def nodes = model.nodes, splits = model.splits
        int count = (int) nodes.capacity()
        feature = new int[count]; left = new int[count]; right = new int[count]; label = new int[count]
        threshold = new float[count]
        for (int i = 0; i < count; i++) {
            def node = nodes.position(i)
            left[i] = node.left(); right[i] = node.right(); label[i] = node.classIdx()
            feature[i] = node.split() < 0 ? LEAF : splits.position(node.split()).varIdx()
            threshold[i] = node.split() < 0 ? 0f : splits.c()
        }
    }

    /** Past the node limit, the splits that rest on fewest samples go. */
    Tree prune(Mat table, int mostNodes) {
        if (feature.length <= mostNodes) return this
        FloatIndexer values = table.createIndexer()
        int[] passing = new int[feature.length]
        for (long row = 0, rows = table.rows(); row < rows; row++) {
            for (int i = 0; feature[i] != LEAF; i = values.get(row, (long) feature[i]) <= threshold[i] ? left[i] : right[i]) passing[i]++
        }
        int tooFew = Arrays.stream(passing).sorted().toArray()[passing.length - 1 - (mostNodes - 1).intdiv(2)]
        for (int i = 0; i < passing.length; i++) if (passing[i] <= tooFew) feature[i] = LEAF
        this
    }

    /** Depth first, with only the fields that prediction reads. */
    String toJson() {
        '{"nodes":[' + describe(0, new StringJoiner(',')) + ']}'
    }

    private StringJoiner describe(int i, StringJoiner nodes) {
        if (feature[i] == LEAF) return nodes.add('{"value":' + label[i] + ',"norm_class_idx":' + label[i] + '}')
        nodes.add('{"splits":[{"var":' + feature[i] + ',"le":' + threshold[i] + '}]}')
        describe(right[i], describe(left[i], nodes))
    }
}

// ---- Files and threads

/** By way of a scratch file, so that a failure leaves an earlier classifier whole. */
void save(file, List<String> trees, Map document) {
    def (before, after) = GsonTools.instance.toJson(document).split(/(?<="trees":\[)/, 2)
    def scratch = Files.createDirectories(file.parent).resolve("${UUID.randomUUID()}.partial")
    try {
        Files.write(scratch, [before, *trees.init().collect { it + ',' }, trees.last(), after])
        Files.move(scratch, file, StandardCopyOption.ATOMIC_MOVE)
    } finally {
        Files.deleteIfExists(scratch)
    }
}

def loadProject(File path) {
    def file = path.directory ? new File(path, 'project.qpproj') : path
    if (!file.file) fail "There is no project at $file. Name a .qpproj file."
    ProjectIO.loadProject(file.absoluteFile, BufferedImage)
}

/** From the models folder beside this script's own, or else from the extension's jar. */
def readModelFile(String name, String remedy = 'Keep the models folder beside groovy-scripts, or install the extension.') {
    def script = binding.variables[ScriptAttributes.FILE_PATH]
    def file = script ? new File(new File(script as String).canonicalFile.parentFile, "../models/$name") : null
    def url = file?.file ? file.toURI().toURL() : getClass().classLoader.getResource("cervipath/models/$name")
    if (!url) fail "Cannot find models/$name. $remedy"
    JsonParser.parseString(url.getText('UTF-8'))
}

List inParallel(List items, Closure work) {
    // Closing the pool waits for its threads, which may be using native memory that the caller is about to free.
    try (def pool = Executors.newFixedThreadPool(Runtime.runtime.availableProcessors())) {
        try {
            return items.collect { item -> pool.submit({ work(item) } as Callable) }*.get()
        } catch (ExecutionException error) {
            throw error.cause
        } finally {
            pool.shutdownNow()
        }
    }
}

def fail(String message) {
    throw new IllegalArgumentException(message).tap { stackTrace = [] }
}
