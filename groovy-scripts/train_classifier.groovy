// Trains a pixel classifier from a project's annotations, and saves it among the project's pixel classifiers.
//
//   QuPath script train_classifier.groovy --args PROJECT --args 3|8 --args RECIPE --args NAME [--args SEED]
//
// In the script editor, open the project, check these settings, and run.
def classSet = '8'          // '3' or '8'
def recipeName = 'texture'  // 'texture' or 'paper'
def name = "cervipath-$classSet-$recipeName"
def seed = '0'

import com.google.gson.JsonObject
import com.google.gson.JsonParser
import groovy.transform.CompileStatic
import org.apache.commons.math3.linear.MatrixUtils
import org.bytedeco.javacpp.BytePointer
import org.bytedeco.javacpp.IntPointer
import org.bytedeco.javacpp.PointerScope
import org.bytedeco.javacpp.indexer.FloatIndexer
import org.bytedeco.opencv.global.opencv_core
import org.bytedeco.opencv.global.opencv_imgcodecs
import org.bytedeco.opencv.global.opencv_imgproc
import org.bytedeco.opencv.global.opencv_ml
import org.bytedeco.opencv.opencv_core.Mat
import org.bytedeco.opencv.opencv_core.Rect
import org.bytedeco.opencv.opencv_core.Size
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
import qupath.lib.images.servers.*
import qupath.lib.io.GsonTools
import qupath.lib.io.PathIO
import qupath.lib.objects.classes.PathClass
import qupath.lib.objects.hierarchy.PathObjectHierarchy
import qupath.lib.projects.ProjectIO
import qupath.lib.regions.Padding
import qupath.lib.regions.RegionRequest
import qupath.lib.scripting.ScriptAttributes
import qupath.opencv.ml.FeaturePreprocessor
import qupath.opencv.ops.ImageOp
import qupath.opencv.tools.OpenCVTools

import java.awt.Point
import java.awt.image.BufferedImage
import java.nio.file.Files
import java.nio.file.StandardCopyOption
import java.text.Normalizer
import java.util.concurrent.*

if (args) {
    if (args.size() !in 4..5) fail 'Give --args PROJECT --args 3|8 --args RECIPE --args NAME, and a seed if you like.'
    (classSet, recipeName, name, seed) = args.drop(1).toList() + seed
}
sampling = readModelFile('sampling.json')
restaining = readModelFile('restaining.json')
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

// 2. Draw samples, equally from each class. More paint shows more variety, but no image may drown the rest.
def random = new Random(seed as long)
outputs.values().eachWithIndex { members, label ->
    members.each { tissue ->
        int quota = recipe.get('samples').asInt.intdiv(outputs.size() * members.size())
        def holders = images.findAll { it.painted[tissue] }
        def counts = inProportion(quota, holders.collect { Math.sqrt(it.painted[tissue]*.area.sum()) })
        holders.eachWithIndex { image, index -> image.samples.addAll(scatter(image.painted[tissue], counts[index], label, random)) }
    }
}
List<Sample> samples = images.collectMany { it.samples }
println "Measuring ${samples.size()} pixels in ${images.size()} images"
def features = new Features(recipe.get('features'))
images.collate(4 * Runtime.runtime.availableProcessors()).each { measureImages(it, features, recipe.get('restainings').asInt, random) }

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
        cervipath            : [format_version : 3, recipe: recipeName, seed: seed as int, icc: images[0].icc,
                                training_prints: fingerprints(images*.name), unused_annotations: unused, classes: learnt]])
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
    def summary = entry.entryPath.resolve('summary.json')
    if (file == null && Files.exists(summary) && Files.readString(summary).contains('"Annotations"')) {
        fail "$entry.imageName had annotations, but its data file is missing. Restore $entry.entryPath from a backup, " +
                'or remove the image from the project.'
    }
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
    if (!(size >= sampling.get('smallest_pixel_um').asDouble && size <= sampling.get('largest_pixel_um').asDouble))
        fail "$image.name has no plausible pixel size. Set it in QuPath's Image tab, and save."
    if (!metadata.RGB) fail "$image.name is not an 8-bit RGB image. Remove it or its annotations from the project."
    image.downsample = pixelSize / size
    image.icc = id.contains('(ICC profile)')
    def factory = new GeometryFactory()
    def scale = AffineTransformation.scaleInstance(size / pixelSize, size / pixelSize)
    def frame = scale.transform(factory.toGeometry(new Envelope(0, metadata.width, 0, metadata.height)))
    def shapes = image.annotations.collect { annotation ->
        def scaled = scale.transform(factory.createGeometry(annotation.shape))
        def shape = (scaled.area ? GeometryFixer.fix(scaled) : scaled.buffer(sampling.get('point_radius_px').asDouble, 2)).intersection(frame)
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

/** Only tiles that hold samples are read. Each tile shares its samples with some restained copies of itself. */
void measureImages(List<Map> images, Features features, int restainings, Random random) {
    def servers = inParallel(images) { openImage(it) }
    try {
        def tiles = [images, servers].transpose().collectMany { image, server ->
            byTileAndCopy(image.samples, sampling.get('tile_cells').asInt, 1 + restainings, random).collect { key, members ->
                [server, image.downsample, members, key.last() ? new Random(random.nextLong()) : null]
            }
        }
        inParallel(tiles) { tile -> measureTile(features, *tile) }
    } finally {
        servers*.close()
    }
}

@CompileStatic
Map byTileAndCopy(List<Sample> samples, int side, int copies, Random random) {
    samples.groupBy { [it.x.intdiv(side), it.y.intdiv(side), random.nextInt(copies)] }
}

@CompileStatic
void measureTile(Features features, ImageServer<BufferedImage> server, double downsample, List<Sample> samples, Random staining) {
    int left = samples*.x.min(), top = samples*.y.min()
    int x = Math.min(server.width - 1, (int) Math.round(left * downsample))
    int y = Math.min(server.height - 1, (int) Math.round(top * downsample))
    int width = (int) Math.ceil((samples*.x.max() + 1 - left) * downsample)
    int height = (int) Math.ceil((samples*.y.max() + 1 - top) * downsample)
    def request = RegionRequest.createInstance(server.path, downsample, x, y, width, height)
    def pixels = ServerTools.getPaddedRequest(server, request, features.padding)
    def points = samples.collect { new Point(it.x - left, it.y - top) }
    try (def scope = new PointerScope()) {
        Mat values = features.at(points, server, staining ? rescan(restain(pixels, staining), staining) : pixels)
        FloatIndexer indexer = values.createIndexer()
        samples.eachWithIndex { Sample sample, int row -> indexer.get(row, 0, sample.features = new float[values.channels()]) }
    }
}

/** As another lab might have it: each stain's hue and strength, the section's thickness and the scan's sharpness vary. */
Mat restain(BufferedImage pixels, Random random) {
    double[][] stains = restaining.get('stains').collect { it*.asDouble }
    def spread = { restaining.get("${it}_spread").asDouble }
    double thickness = spread('thickness') * random.nextGaussian(), sharpening = random.nextDouble(-1, 1)
    double[][] varied = [1, 1, 0].withIndex().collect { isStain, row ->
        double strength = Math.exp(spread('stain') * isStain * random.nextGaussian() + thickness)
        stains[row].collect { strength * (it + spread('hue') * isStain * random.nextGaussian()) }
    }
    def mixing = MatrixUtils.inverse(MatrixUtils.createRealMatrix(stains)) * MatrixUtils.createRealMatrix(varied)
    def light = opencv_core.max(OpenCVTools.imageToMatRGB(pixels, false).reshape(1), 1d).asMat().reshape(3)
    def blurred = new Mat(), result = new Mat()
    light.convertTo(light, opencv_core.CV_32F, 1d / 255, 0)
    opencv_core.log(light, light)
    opencv_core.transform(light, light, new Mat(mixing.transpose().data.flatten() as double[]).reshape(1, 3))
    opencv_core.exp(light, light)
    opencv_imgproc.GaussianBlur(light, blurred, new Size(), 1d)
    opencv_core.addWeighted(light, 255 * (1 + sharpening), blurred, -255 * sharpening, 0d, result, opencv_core.CV_8U)
    result
}

/** As another scanner might have it: the lamp's colour varies, and the picture is often compressed. */
BufferedImage rescan(Mat rgb, Random random) {
    double spread = restaining.get('lamp_spread').asDouble, warmth = spread * random.nextGaussian()
    def lamp = [1, 0, -1].collect { Math.exp(warmth * it + spread / 4 * random.nextGaussian()) }
    double[] gains = lamp.collect { it / lamp.max() }
    opencv_core.transform(rgb, rgb, new Mat(MatrixUtils.createRealDiagonalMatrix(gains).data.flatten() as double[]).reshape(1, 3))
    if (random.nextDouble() < restaining.get('jpeg_share').asDouble) {
        def (worst, best) = restaining.get('jpeg_quality')*.asInt
        def file = new BytePointer()
        opencv_imgproc.cvtColor(rgb, rgb, opencv_imgproc.COLOR_RGB2BGR)
        opencv_imgcodecs.imencode('.jpg', rgb, file, new IntPointer([opencv_imgcodecs.IMWRITE_JPEG_QUALITY, random.nextInt(worst, best + 1)] as int[]))
        def bytes = new byte[file.limit()]
        file.get(bytes)
        opencv_imgproc.cvtColor(opencv_imgcodecs.imdecode(new Mat(bytes), opencv_imgcodecs.IMREAD_COLOR), rgb, opencv_imgproc.COLOR_BGR2RGB)
    }
    OpenCVTools.matToBufferedImage(rgb)
}

/**
 * A recipe's features, by QuPath's own ops. A step that several branches share is computed once, and what follows a
 * branch's last filter is computed only for the pixels that are wanted.
 */
class Features {
    final Padding padding
    private final JsonObject graph
    private final ColorTransforms.ColorTransform[] channels
    // From text, because QuPath's Gson strips the types from a tree that it parses.
    private final Closure<ImageOp> parsed = { json -> GsonTools.instance.fromJson(json.toString(), ImageOp) }.memoize()

    Features(JsonObject recipe) {
        graph = recipe.get('op')
        padding = parsed(graph).padding
        channels = GsonTools.instance.fromJson(recipe.get('colorTransforms').toString(), ColorTransforms.ColorTransform[])
    }

    /** A row for each point and a channel for each feature. Points count from inside the pixels' padding. */
    Mat at(List<Point> points, ImageServer server, BufferedImage pixels) {
        def planes = channels.collect { new Mat(it.extractChannel(server, pixels, null)).reshape(1, pixels.height) }
        def pick = { Mat mat -> pickPoints(centre(mat, pixels.width - padding.XSum, pixels.height - padding.YSum), points) }
        apply(graph, OpenCVTools.mergeChannels(planes, null), pick, [:])
    }

    /** The whole result if `pick` is null, and otherwise the wanted pixels. */
    private Mat apply(JsonObject op, Mat input, Closure pick, Map done) {
        def key = [op, input.address(), pick]
        if (done[key] == null) done[key] = compute(op, input, pick, done)
        done[key]
    }

    private Mat compute(JsonObject op, Mat input, Closure pick, Map done) {
        if (pick && parsed(op).padding.empty) return apply(op, pick(input), null, done)
        switch (op.get('type').asString) {
            case 'op.core.sequential':
                def lastFilter = op.get('ops').toList().reverse().find { !parsed(it).padding.empty }
                return op.get('ops').inject(input) { mat, step -> apply(step, mat, step.is(lastFilter) ? pick : null, done) }
            case 'op.core.split-merge':
                return OpenCVTools.mergeChannels(branches(op.get('ops'), input, pick, done), null)
            case 'op.core.split-combine':
                def (first, second) = branches([op.get('op1'), op.get('op2')], input, pick, done)
                return new Mat().tap { opencv_core."${op.get('combine').asString.toLowerCase(Locale.ROOT)}"(first, second, it) }
            default:
                def whole = parsed(op).apply(input.clone())
                return pick ? pick(whole) : whole
        }
    }

    /** Each filter trims its own margin, so the results are cut down to the smallest. */
    private List<Mat> branches(Iterable ops, Mat input, Closure pick, Map done) {
        def mats = ops.collect { apply(it, input, pick, done) }
        mats.collect { centre(it, mats*.cols().min(), mats*.rows().min()) }
    }

    private static Mat centre(Mat mat, int width, int height) {
        mat.apply(new Rect((mat.cols() - width).intdiv(2), (mat.rows() - height).intdiv(2), width, height))
    }

    @CompileStatic
    private static Mat pickPoints(Mat mat, List<Point> points) {
        def picked = new Mat(points.size(), 1, mat.type())
        FloatIndexer from = mat.clone().createIndexer(), to = picked.createIndexer()
        def pixel = new float[mat.channels()]
        int right = mat.cols() - 1, bottom = mat.rows() - 1
        for (int i = 0; i < points.size(); i++) {
            from.get(Math.min(points[i].@y, bottom), Math.min(points[i].@x, right), pixel)
            to.put(i, 0, pixel)
        }
        picked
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

/** Digests of each name's stem and folders, by which `cervipath evaluate` knows a training slide without its name. */
List<String> fingerprints(List<String> names) {
    def suffixes = readModelFile('suffixes.json').asMap().values().collectMany { it*.asString }
    names.collect { name ->
        def folded = Normalizer.normalize(name, Normalizer.Form.NFC).toUpperCase(Locale.ROOT).toLowerCase(Locale.ROOT).replace('\u03c2', '\u03c3')
        def parts = (folded.strip().replace('\\', '/') - ~/^\.\//).split('/', -1).toList().reverse()
        parts[0] -= ~/(\.ome)?(${suffixes.collect { '\\' + it }.join('|')})$/
        parts.collect { it.sha256().take(12) }.join('/')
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
