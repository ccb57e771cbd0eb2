// Saves classifiers of QuPath's own kinds, as its dialogs build them. Arguments: an image, its pixel size, a folder.
import org.bytedeco.javacpp.indexer.IntIndexer
import org.bytedeco.opencv.global.opencv_core
import org.bytedeco.opencv.opencv_core.Mat
import org.bytedeco.opencv.opencv_ml.ANN_MLP
import qupath.lib.classifiers.Normalization
import qupath.lib.classifiers.pixel.PixelClassifierMetadata
import qupath.lib.color.ColorDeconvolutionStains
import qupath.lib.images.servers.*
import qupath.opencv.ml.FeaturePreprocessor
import qupath.opencv.ml.OpenCVClassifiers
import qupath.opencv.ml.pixel.PixelClassifiers
import qupath.opencv.ops.ImageOps

import static qupath.lib.images.servers.ColorTransforms.*
import static qupath.opencv.tools.MultiscaleFeatures.MultiscaleFeature.*

def server = ImageServers.buildServer(new File(args[0]).toURI())
server.metadata = new ImageServerMetadata.Builder(server.metadata).pixelSizeMicrons(args[1] as double, args[1] as double).build()
def at = { double downsample -> server.pixelCalibration.createScaledInstance(downsample, downsample) }
def save = { name, classifier -> PixelClassifiers.writeClassifier(classifier, new File(args[2], "${name}.json").toPath()) }
def stains = ColorDeconvolutionStains.makeDefaultColorDeconvolutionStains(ColorDeconvolutionStains.DefaultColorDeconvolutionStains.H_E)
def filters = ImageOps.Filters

[
    plain: [createChannelExtractor('Green'), null, 150, 1],
    mean: [createMeanChannelTransform(), filters.gaussianBlur(2), 180, 4],
    darkest: [createMinimumChannelTransform(), filters.closing(3), 150, 2],
    lightest: [createMaximumChannelTransform(), filters.opening(1), 200, 2],
    eroded: [createChannelExtractor('Red'), filters.minimum(4), 120, 2],
    dilated: [createColorDeconvolvedChannel(stains, 1), filters.maximum(2), 0.4, 3],
    edges: [createColorDeconvolvedChannel(stains, 2), filters.features([GRADIENT_MAGNITUDE], 1.5, 1.5), 0.02, 2],
].each { name, settings ->
    def (channel, filter, threshold, downsample) = settings
    def op = ImageOps.buildImageDataOp(channel).appendOps(ImageOps.Core.sequential([filter, ImageOps.Threshold.threshold(threshold)] - null))
    save(name, PixelClassifiers.createClassifier(op, at(downsample), [0: getPathClass('Below'), 1: getPathClass('Above')]))
}

def features = ImageOps.buildImageDataOp((0..2).collect { createChannelExtractor(it) })
        .appendOps(ImageOps.Core.splitMerge([1d, 4d].collect { filters.features([GAUSSIAN, LAPLACIAN], it, it) }))
def planes = features.apply(new ImageData(server), RegionRequest.createInstance(server, 8))
def samples = planes.reshape(1, planes.rows() * planes.cols()).clone()
def targets = new Mat(samples.rows(), 1, opencv_core.CV_32SC1)
def (values, labels) = [samples.createIndexer(), targets.<IntIndexer> createIndexer()]
for (long row = 0; row < samples.rows(); row++) labels.put(row, [110, 200].count { values.get(row, 2) > it } as int)
def scaling = FeaturePreprocessor.builder().normalize(Normalization.MEAN_VARIANCE).build(samples, true)
def model = OpenCVClassifiers.createStatModel(ANN_MLP)
model.parameterList.parameters.hidden1.value = 6
model.train(model.createTrainData(samples, targets, null, false))
def classes = ['Dark', 'Mid', 'Light'].indexed().collectEntries { index, name -> [index, getPathClass(name)] }
def metadata = new PixelClassifierMetadata.Builder().inputResolution(at(2)).inputShape(512, 512)
        .setChannelType(ImageServerMetadata.ChannelType.CLASSIFICATION).classificationLabels(classes).build()
save('perceptron', PixelClassifiers.createClassifier(
        features.appendOps(ImageOps.ML.preprocessor(scaling), ImageOps.ML.statModel(model, false)), metadata))
