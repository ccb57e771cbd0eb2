package qupath.ext.cervipath.ui;

import java.awt.image.BufferedImage;
import java.beans.PropertyChangeListener;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import javafx.application.Platform;
import javafx.beans.property.ObjectProperty;
import javafx.beans.property.SimpleObjectProperty;
import javafx.beans.property.StringProperty;
import qupath.ext.cervipath.Cervipath;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.Engine;
import qupath.ext.cervipath.core.Workspace;
import qupath.fx.utils.FXUtils;
import qupath.lib.gui.QuPathGUI;
import qupath.lib.gui.prefs.PathPrefs;
import qupath.lib.gui.viewer.QuPathViewer;
import qupath.lib.images.ImageData;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.hierarchy.events.PathObjectHierarchyListener;
import qupath.lib.projects.Project;
import qupath.lib.projects.ProjectImageEntry;

/** What the pane's sections share: QuPath's window, the running job and the chosen classifier. */
final class Session implements Workspace {

    final QuPathGUI qupath;
    final StatusBar status = new StatusBar();
    final ObjectProperty<String> classifier = new SimpleObjectProperty<>();
    final StringProperty classes = PathPrefs.createPersistentPreference("cervipath.classes", "8");
    final StringProperty recipe = PathPrefs.createPersistentPreference("cervipath.recipe", "texture");
    final StringProperty reviewer =
            PathPrefs.createPersistentPreference("cervipath.reviewer", System.getProperty("user.name"));

    private final List<Runnable> views = new ArrayList<>();
    private final AtomicBoolean isRefreshDue = new AtomicBoolean();
    private final PathObjectHierarchyListener onEdit = event -> {
        if (!event.isChanging()) {
            refresh();
        }
    };
    /** Such as a new pixel size. */
    private final PropertyChangeListener onPropertyChange = event -> refresh();

    Session(QuPathGUI qupath) {
        this.qupath = qupath;
        qupath.imageDataProperty().subscribe((old, shown) -> {
            if (old != null) {
                old.getHierarchy().removeListener(onEdit);
                old.removePropertyChangeListener(onPropertyChange);
            }
            if (shown != null) {
                watch(shown);
                Platform.runLater(() -> status.attempt(() -> entry().ifPresent(api()::redraw)));
            }
            refresh();
        });
        image().ifPresent(this::watch);
        qupath.projectProperty().subscribe((old, opened) -> {
            status.cancel(Text.of("cancelled.project"));
            refresh();
        });
    }

    private void watch(ImageData<BufferedImage> data) {
        data.getHierarchy().addListener(onEdit);
        data.addPropertyChangeListener(onPropertyChange);
    }

    Cervipath api() {
        return Cervipath.of(qupath.getProject());
    }

    Optional<ImageData<BufferedImage>> image() {
        return Optional.ofNullable(qupath.getImageData());
    }

    Optional<ProjectImageEntry<BufferedImage>> entry() {
        return image().flatMap(api().images()::entryOf);
    }

    /** Runs a job that needs Python, after asking to set that up if need be. The job returns what to tell the user. */
    void run(Function<Cervipath, String> job) {
        if (Engine.needsSetUp() && !FirstUse.agrees()) {
            return;
        }
        var api = api();
        // The pressed button is about to be disabled, which would pass the keyboard to the comment.
        qupath.getViewer().getView().requestFocus();
        status.run(progress -> {
            if (Engine.needsSetUp()) {
                Engine.privateEnvironment().setUp(progress);
            }
            return job.apply(api.reportingTo(progress));
        });
    }

    /** Runs a job that writes a page, and opens that in the browser. */
    void showPage(Function<Cervipath, Path> job) {
        run(api -> {
            var page = job.apply(api);
            Platform.runLater(() -> QuPathGUI.openInBrowser(page.toUri().toString()));
            return Text.of("report.done", page);
        });
    }

    /** Zooms to the object and the tissue round it. Selecting it would turn it the yellow of the base line. */
    void jumpTo(PathObject object) {
        jumpTo(object, 400);
    }

    void jumpTo(PathObject object, double leastUm) {
        var viewer = qupath.getViewer();
        var roi = object.getROI();
        var view = viewer.getView();
        double least = leastUm / viewer.getServer().getMetadata().getAveragedPixelSize();
        double downsample = 1.3
                * Math.max(
                        Math.max(least, roi.getBoundsWidth()) / view.getWidth(),
                        Math.max(least, roi.getBoundsHeight()) / view.getHeight());
        viewer.setDownsampleFactor(Double.isFinite(downsample) ? downsample : 1);
        viewer.setCenterPixelLocation(
                roi.getBoundsX() + roi.getBoundsWidth() / 2, roi.getBoundsY() + roi.getBoundsHeight() / 2);
    }

    void onRefresh(Runnable view) {
        views.add(view);
    }

    /** From any thread. Many calls in a row cost one. */
    void refresh() {
        if (!isRefreshDue.getAndSet(true)) {
            Platform.runLater(() -> {
                isRefreshDue.set(false);
                views.forEach(status::attempt);
            });
        }
    }

    @Override
    public Optional<Project<BufferedImage>> project() {
        return Optional.ofNullable(qupath.getProject());
    }

    @Override
    public List<ImageData<BufferedImage>> openImages() {
        return List.copyOf(qupath.getAllViewers()).stream()
                .map(QuPathViewer::getImageData)
                .filter(Objects::nonNull)
                .toList();
    }

    @Override
    public void change(Runnable change) {
        var done = new CompletableFuture<RuntimeException>();
        FXUtils.runOnApplicationThread(() -> {
            try {
                change.run();
                qupath.refreshProject();
                qupath.refreshTitle();
                done.complete(null);
            } catch (RuntimeException error) {
                done.complete(error);
            } catch (Error fatal) {
                done.completeExceptionally(fatal);
            }
        });
        refresh();
        if (done.join() != null) {
            throw done.join();
        }
    }
}
