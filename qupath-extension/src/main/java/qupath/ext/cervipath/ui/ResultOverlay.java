package qupath.ext.cervipath.ui;

import java.awt.AlphaComposite;
import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.Shape;
import java.awt.geom.Line2D;
import java.awt.image.BufferedImage;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import javafx.beans.property.BooleanProperty;
import javafx.beans.property.SimpleBooleanProperty;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.CaseDetail;
import qupath.ext.cervipath.core.results.Finding;
import qupath.ext.cervipath.core.results.Grade;
import qupath.ext.cervipath.core.results.ResultObjects;
import qupath.ext.cervipath.core.results.TissueMap;
import qupath.lib.gui.viewer.overlays.AbstractOverlay;
import qupath.lib.images.ImageData;
import qupath.lib.objects.PathObject;
import qupath.lib.regions.ImageRegion;
import qupath.lib.roi.interfaces.ROI;

/** The tissue map, dashes that tell Cervipath's outlines from painted ones, the current finding's label, and distances. */
final class ResultOverlay extends AbstractOverlay {

    private static final Color HIGHLIGHT = new Color(0, 255, 255);
    private static final Color TINT = new Color(Grade.LSIL.color() & 0x30ffffff, true);
    private static final float MAP_OPACITY = 0.4f;
    private static final Font FONT = new Font(Font.SANS_SERIF, Font.BOLD, 14);

    private record ShownMap(ImageData<BufferedImage> image, TissueMap map) {}

    /** Nothing of Cervipath's is drawn while this is set. */
    final BooleanProperty hidden = new SimpleBooleanProperty();

    /** The places to annotate next are drawn only while this is. */
    final BooleanProperty suggesting = new SimpleBooleanProperty();

    private final Session session;
    private final Predicate<PathObject> usersFilter;
    private volatile List<Finding> findings = List.of();
    private volatile Finding current;
    private volatile ShownMap shownMap = new ShownMap(null, null);
    private volatile List<Shape> lowGrade = List.of();
    private volatile List<CaseDetail.Margin> margins = List.of();

    ResultOverlay(Session session) {
        super(session.qupath.getOverlayOptions());
        this.session = session;
        usersFilter = Objects.requireNonNullElse(getOverlayOptions().getShowObjectPredicate(), object -> true);
        hidden.subscribe(this::filter);
        suggesting.subscribe(this::filter);
        filter();
    }

    void show(List<Finding> all, Finding chosen) {
        findings = all;
        current = chosen;
        lowGrade = session.image().map(ResultObjects::lowGrade).orElse(List.of()).stream()
                .map(PathObject::getROI)
                .filter(ROI::isArea)
                .map(ROI::getShape)
                .toList();
        repaint();
    }

    void show(List<CaseDetail.Margin> measured) {
        margins = measured;
        repaint();
    }

    /** Both are null for none. */
    void showMap(ImageData<BufferedImage> image, TissueMap map) {
        shownMap = new ShownMap(image, map);
        repaint();
    }

    private void filter() {
        boolean hidesAll = hidden.get();
        boolean suggests = suggesting.get();
        getOverlayOptions()
                .setShowObjectPredicate(usersFilter.and(object ->
                        !(hidesAll && ResultObjects.isOwn(object) || !suggests && ResultObjects.isSuggestion(object))));
        repaint();
    }

    private void repaint() {
        for (var viewer : session.qupath.getAllViewers()) {
            if (!viewer.getCustomOverlayLayers().contains(this)) {
                viewer.getCustomOverlayLayers().add(this);
            }
            viewer.repaint();
        }
    }

    @Override
    public void paintOverlay(
            Graphics2D target, ImageRegion region, double downsample, ImageData<BufferedImage> image, boolean completely) {
        if (hidden.get() || !getOverlayOptions().getShowAnnotations() || image != session.qupath.getImageData()) {
            return;
        }
        var tissue = shownMap;
        if (tissue.image() != null && tissue.image() == image) {
            var faint = (Graphics2D) target.create();
            faint.setComposite(AlphaComposite.getInstance(AlphaComposite.SRC_OVER, MAP_OPACITY * getOverlayOptions().getOpacity()));
            faint.drawImage(tissue.map().picture(), tissue.map().place(), null);
            faint.dispose();
        }
        var graphics = (Graphics2D) target.create();
        graphics.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_ON);
        float pixel = (float) downsample;
        var dashes = new BasicStroke(5.5f * pixel, 0, BasicStroke.JOIN_ROUND, 1, new float[] {5 * pixel, 7 * pixel}, 0);
        graphics.setColor(TINT);
        lowGrade.forEach(graphics::fill);
        var chosen = current;
        for (var finding : findings) {
            var roi = finding.object().getROI();
            if (finding.object().getParent() != null && roi.isArea() && region.intersects(ImageRegion.createInstance(roi))) {
                graphics.setStroke(dashes);
                graphics.setColor(finding.equals(chosen) ? HIGHLIGHT : Color.WHITE);
                graphics.draw(roi.getShape());
            }
        }
        if (chosen != null) {
            var roi = chosen.object().getROI();
            var text = Text.of("finding", chosen.number(), chosen.grade(), chosen.label());
            label(graphics, text, roi.getBoundsX() + roi.getBoundsWidth() / 2, roi.getBoundsY(), pixel, HIGHLIGHT);
        }
        margins.stream().filter(each -> each.distanceUm() != null && !each.gapUm().isEmpty()).forEach(each -> gap(graphics, each, image, pixel));
        graphics.dispose();
    }

    private static void gap(Graphics2D graphics, CaseDetail.Margin margin, ImageData<BufferedImage> image, float pixel) {
        double across = image.getServerMetadata().getPixelWidthMicrons();
        double down = image.getServerMetadata().getPixelHeightMicrons();
        var from = margin.gapUm().getFirst();
        var to = margin.gapUm().getLast();
        var line = new Line2D.Double(from.get(0) / across, from.get(1) / down, to.get(0) / across, to.get(1) / down);
        graphics.setColor(Color.BLACK);
        graphics.setStroke(new BasicStroke(4.5f * pixel));
        graphics.draw(line);
        graphics.setColor(Color.WHITE);
        graphics.setStroke(new BasicStroke(2 * pixel));
        graphics.draw(line);
        var text = Text.of("finding.length", margin.distanceUm() / 1000);
        label(graphics, text, (line.x1 + line.x2) / 2, (line.y1 + line.y2) / 2, pixel, Color.WHITE);
    }

    /** Just above the point, at the same size whatever the zoom. */
    private static void label(Graphics2D target, String text, double x, double y, float pixel, Color ground) {
        var graphics = (Graphics2D) target.create();
        graphics.translate(x, y);
        graphics.scale(pixel, pixel);
        graphics.setFont(FONT);
        int width = graphics.getFontMetrics().stringWidth(text);
        graphics.setColor(ground);
        graphics.fillRoundRect(-width / 2 - 6, -28, width + 12, 22, 8, 8);
        graphics.setColor(Color.BLACK);
        graphics.drawString(text, -width / 2, -12);
        graphics.dispose();
    }
}
