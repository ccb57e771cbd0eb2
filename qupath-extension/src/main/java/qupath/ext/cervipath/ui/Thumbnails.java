package qupath.ext.cervipath.ui;

import java.awt.Rectangle;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javafx.application.Platform;
import javafx.beans.property.ObjectProperty;
import javafx.beans.property.SimpleObjectProperty;
import javafx.embed.swing.SwingFXUtils;
import javafx.scene.Node;
import javafx.scene.image.Image;
import javafx.scene.image.ImageView;
import javafx.scene.layout.StackPane;
import qupath.lib.images.ImageData;
import qupath.lib.roi.interfaces.ROI;

/** Small pictures of the open image's findings, read in the background. */
final class Thumbnails {

    static final int SIDE = 52;
    private static final double NARROWEST_UM = 200;

    private final Map<Rectangle, ObjectProperty<Image>> pictures = new HashMap<>();
    private final ExecutorService reader = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().name("cervipath-thumbnails").daemon().factory());
    private volatile ImageData<BufferedImage> shown;

    Node of(ImageData<BufferedImage> data, ROI roi) {
        if (data != shown) {
            shown = data;
            pictures.clear();
        }
        var metadata = data.getServerMetadata();
        double least = metadata.pixelSizeCalibrated() ? NARROWEST_UM / metadata.getAveragedPixelSize() : SIDE;
        int side = (int) Math.max(least, Math.max(roi.getBoundsWidth(), roi.getBoundsHeight()));
        var square = new Rectangle(
                (int) (roi.getBoundsX() + (roi.getBoundsWidth() - side) / 2),
                (int) (roi.getBoundsY() + (roi.getBoundsHeight() - side) / 2),
                side,
                side);
        var bounds = square.intersection(new Rectangle(metadata.getWidth(), metadata.getHeight()));
        var view = new ImageView();
        view.setFitWidth(SIDE);
        view.setFitHeight(SIDE);
        view.setPreserveRatio(true);
        view.imageProperty().bind(pictures.computeIfAbsent(bounds, key -> read(data, bounds)));
        var frame = new StackPane(view);
        frame.setMinSize(SIDE, SIDE);
        return frame;
    }

    private ObjectProperty<Image> read(ImageData<BufferedImage> data, Rectangle bounds) {
        var picture = new SimpleObjectProperty<Image>();
        double downsample = Math.max(1, Math.max(bounds.width, bounds.height) / (2.0 * SIDE));
        reader.execute(() -> {
            try {
                if (data == shown) {
                    var pixels = data.getServer().readRegion(downsample, bounds.x, bounds.y, bounds.width, bounds.height);
                    var image = SwingFXUtils.toFXImage(pixels, null);
                    Platform.runLater(() -> picture.set(image));
                }
            } catch (IOException | RuntimeException closedMeanwhile) {
                // The row then has no picture.
            }
        });
        return picture;
    }
}
