package qupath.ext.cervipath.core.grading;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.function.Consumer;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Classifier;
import qupath.ext.cervipath.bridge.PixelSource;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.ServerPixels;
import qupath.ext.cervipath.core.images.TissueClasses;
import qupath.lib.classifiers.pixel.PixelClassificationImageServer;
import qupath.lib.classifiers.pixel.PixelClassifier;
import qupath.lib.classifiers.pixel.PixelClassifierMetadata;
import qupath.lib.color.ColorModelFactory;
import qupath.lib.images.ImageData;
import qupath.lib.images.servers.ImageServer;
import qupath.lib.images.servers.ImageServerMetadata;
import qupath.lib.images.servers.PixelCalibration;
import qupath.lib.images.servers.PixelType;
import qupath.lib.objects.classes.PathClass;
import qupath.lib.regions.RegionRequest;

/** A QuPath pixel classifier that the bridge runs, on the grid that grading uses. */
public final class BridgeClassifier implements PixelClassifier {

    private static final int TILE_CELLS = 192;

    private final Classifier classifier;
    private final Consumer<CervipathException> onError;
    private final PixelClassifierMetadata metadata;

    /** QuPath only logs a tile's failure, so the listener hears of it too. */
    public BridgeClassifier(Classifier classifier, Consumer<CervipathException> onError) {
        this.classifier = classifier;
        this.onError = onError;
        var labels = new LinkedHashMap<Integer, PathClass>();
        classifier
                .facts()
                .classes()
                .forEach(each -> labels.put(labels.size(), TissueClasses.pathClass(each.name(), each.color())));
        double cellUm = classifier.facts().cellSizeUm();
        metadata = new PixelClassifierMetadata.Builder()
                .inputResolution(new PixelCalibration.Builder()
                        .pixelSizeMicrons(cellUm, cellUm)
                        .build())
                .inputShape(TILE_CELLS, TILE_CELLS)
                .setChannelType(ImageServerMetadata.ChannelType.CLASSIFICATION)
                .outputPixelType(PixelType.UINT8)
                .classificationLabels(labels)
                .build();
    }

    /** With a short ID: QuPath would otherwise make its cache key by serialising this object. */
    public ImageServer<BufferedImage> serverFor(ImageData<BufferedImage> data) {
        var id = "Cervipath " + classifier.facts().sha256() + " "
                + data.getServerMetadata().getAveragedPixelSize() + " " + data.getServerPath();
        return new PixelClassificationImageServer(data, this, id, null);
    }

    @Override
    public boolean supportsImage(ImageData<BufferedImage> data) {
        try {
            pixelsOf(data);
            return true;
        } catch (CervipathException error) {
            onError.accept(error);
            return false;
        }
    }

    @Override
    public BufferedImage applyClassification(ImageData<BufferedImage> data, RegionRequest request) throws IOException {
        double downsample =
                classifier.facts().cellSizeUm() / data.getServerMetadata().getAveragedPixelSize();
        var cells = new Bridge.CellRectangle(
                (int) Math.round(request.getX() / downsample),
                (int) Math.round(request.getY() / downsample),
                (int) Math.max(1, Math.round(request.getWidth() / downsample)),
                (int) Math.max(1, Math.round(request.getHeight() / downsample)));
        var colors = ColorModelFactory.getIndexedClassificationColorModel(metadata.getClassificationLabels());
        var image = new BufferedImage(cells.width(), cells.height(), BufferedImage.TYPE_BYTE_INDEXED, colors);
        try {
            image.getRaster()
                    .setDataElements(
                            0,
                            0,
                            cells.width(),
                            cells.height(),
                            Engine.bridge().classify(classifier, pixelsOf(data), cells));
        } catch (CervipathException error) {
            onError.accept(error);
            throw new IOException(error.getMessage(), error);
        }
        return image;
    }

    @Override
    public PixelClassifierMetadata getMetadata() {
        return metadata;
    }

    private static PixelSource pixelsOf(ImageData<BufferedImage> data) {
        return new ServerPixels(data.getServerMetadata().getName(), data.getServer(), null).withSquarePixels();
    }
}
