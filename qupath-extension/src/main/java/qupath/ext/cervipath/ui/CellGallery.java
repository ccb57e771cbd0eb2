package qupath.ext.cervipath.ui;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import javafx.application.Platform;
import javafx.beans.binding.Bindings;
import javafx.embed.swing.SwingFXUtils;
import javafx.scene.control.Button;
import javafx.scene.control.ContentDisplay;
import javafx.scene.control.Label;
import javafx.scene.control.ToggleButton;
import javafx.scene.control.ToggleGroup;
import javafx.scene.image.ImageView;
import javafx.scene.layout.FlowPane;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cells.PapCells;
import qupath.lib.images.ImageData;
import qupath.lib.images.servers.ImageServer;
import qupath.lib.objects.PathObject;
import qupath.lib.regions.RegionRequest;

/** The open image's abnormal cells, most suspicious first, a page at a time. A click or an arrow key goes to one. */
final class CellGallery {

    private static final int PAGE = 12;
    private static final int PICTURE_PX = 76;
    private static final double PICTURE_UM = 48;
    private static final double VIEW_UM = 120;

    final VBox node;

    private final Session session;
    private final FlowPane pictures = new FlowPane(4, 4);
    private final Label place = Controls.wide(Controls.wrapped("", "hint"));
    private final Button earlier = Controls.button("gallery.previous", () -> turn(-PAGE));
    private final Button later = Controls.button("gallery.next", () -> turn(PAGE));
    private List<PathObject> cells = List.of();
    private int first;

    CellGallery(Session session) {
        this.session = session;
        pictures.setId("cell-gallery");
        node = Controls.column("gallery", pictures, Controls.row(place, earlier, later));
        Controls.showWhen(node, Bindings.isNotEmpty(pictures.getChildren()));
        session.onRefresh(this::refresh);
    }

    private void refresh() {
        var found = session.image().map(PapCells::abnormal).orElse(List.of());
        if (!found.equals(cells)) {
            // After the user has reclassified or deleted a cell, the page stays.
            boolean isSameRun = !found.isEmpty() && cells.contains(found.getFirst());
            first = isSameRun ? Math.min(first, (found.size() - 1) / PAGE * PAGE) : 0;
            cells = found;
            turn(0);
        }
    }

    private void turn(int by) {
        first += by;
        var page = cells.subList(first, Math.min(first + PAGE, cells.size()));
        var group = new ToggleGroup();
        pictures.getChildren().clear();
        session.image().ifPresent(data -> page.forEach(cell -> pictures.getChildren().add(button(data, cell, group))));
        place.setText(Text.of("gallery.place", first + 1, first + page.size(), cells.size()));
        earlier.setDisable(first == 0);
        later.setDisable(first + PAGE >= cells.size());
    }

    private ToggleButton button(ImageData<BufferedImage> data, PathObject cell, ToggleGroup group) {
        var view = new ImageView();
        view.setFitWidth(PICTURE_PX);
        view.setFitHeight(PICTURE_PX);
        CompletableFuture.supplyAsync(() -> picture(data.getServer(), cell))
                .thenAcceptAsync(picture -> view.setImage(SwingFXUtils.toFXImage(picture, null)), Platform::runLater);
        var button = new ToggleButton(Text.of("gallery.cell", PapCells.kind(cell), PapCells.score(cell)), view);
        button.getStyleClass().add("pap-cell");
        button.setContentDisplay(ContentDisplay.TOP);
        button.setToggleGroup(group);
        Runnable go = () -> {
            data.getHierarchy().getSelectionModel().setSelectedObject(cell);
            session.jumpTo(cell, VIEW_UM);
        };
        button.setOnAction(event -> go.run());
        button.selectedProperty().subscribe((was, is) -> {
            if (is) {
                go.run();
            }
        });
        return button;
    }

    /** At twice the size shown, for dense screens. Beyond the image's edge it is clear. */
    private static BufferedImage picture(ImageServer<BufferedImage> server, PathObject cell) {
        int side = (int) Math.ceil(PICTURE_UM / server.getMetadata().getAveragedPixelSize());
        int x = (int) cell.getROI().getCentroidX() - side / 2;
        int y = (int) cell.getROI().getCentroidY() - side / 2;
        double downsample = Math.max(1, side / (2.0 * PICTURE_PX));
        var request = RegionRequest.createInstance(server.getPath(), downsample, x, y, side, side)
                .intersect2D(0, 0, server.getWidth(), server.getHeight());
        int shown = (int) (side / downsample);
        var picture = new BufferedImage(shown, shown, BufferedImage.TYPE_INT_ARGB);
        var graphics = picture.createGraphics();
        try {
            int left = (int) ((request.getX() - x) / downsample);
            graphics.drawImage(server.readRegion(request), left, (int) ((request.getY() - y) / downsample), null);
        } catch (IOException unreadable) {
            // The button still leads to the cell, where the viewer reports the fault.
        } finally {
            graphics.dispose();
        }
        return picture;
    }
}
