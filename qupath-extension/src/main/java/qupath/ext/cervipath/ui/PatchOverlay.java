package qupath.ext.cervipath.ui;

import java.awt.AlphaComposite;
import java.awt.Color;
import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.image.BufferedImage;
import java.lang.ref.WeakReference;
import qupath.ext.cervipath.core.patches.PatchScorer;
import qupath.ext.cervipath.core.patches.PatchTiles;
import qupath.lib.gui.viewer.OverlayOptions;
import qupath.lib.gui.viewer.overlays.AbstractOverlay;
import qupath.lib.images.ImageData;
import qupath.lib.regions.ImageRegion;

/** Fills each tile with its colour, which is grey if it was skipped, and one with its class activation map. */
final class PatchOverlay extends AbstractOverlay {

    private static final float OPACITY = 0.45f;

    private record Shown(WeakReference<ImageData<BufferedImage>> image, PatchScorer.Activation activation) {}

    private volatile Shown shown;

    PatchOverlay(OverlayOptions options) {
        super(options);
    }

    /** The activation is null for none. */
    void show(ImageData<BufferedImage> image, PatchScorer.Activation activation) {
        shown = new Shown(new WeakReference<>(image), activation);
    }

    @Override
    public void paintOverlay(Graphics2D target, ImageRegion region, double downsample, ImageData<BufferedImage> image, boolean completely) {
        if (image == null || !isVisible() || !getOverlayOptions().getShowPixelClassification()) {
            return;
        }
        var current = shown;
        var activation = current != null && current.image().get() == image ? current.activation() : null;
        var graphics = (Graphics2D) target.create();
        graphics.setComposite(AlphaComposite.getInstance(AlphaComposite.SRC_OVER, OPACITY * getOverlayOptions().getOpacity()));
        // Smoothed edges would leave seams between tiles.
        graphics.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_OFF);
        for (var tile : PatchTiles.within(image, region)) {
            var shape = tile.getROI().getShape();
            boolean isCovered = activation != null && activation.bounds().contains(shape.getBounds2D());
            if (!isCovered && tile.getColor() != null) {
                graphics.setColor(new Color(tile.getColor()));
                graphics.fill(shape);
            }
        }
        if (activation != null) {
            var box = activation.bounds();
            graphics.setRenderingHint(RenderingHints.KEY_INTERPOLATION, RenderingHints.VALUE_INTERPOLATION_BILINEAR);
            graphics.drawImage(activation.map(), box.x, box.y, box.width, box.height, null);
        }
        graphics.dispose();
    }
}
