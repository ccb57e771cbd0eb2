package qupath.ext.cervipath.ui;

import java.awt.image.BufferedImage;
import java.beans.PropertyChangeListener;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import javafx.application.Platform;
import javafx.beans.property.ObjectProperty;
import javafx.beans.property.SimpleObjectProperty;
import javafx.beans.property.StringProperty;
import qupath.ext.cervipath.Cervipath;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.CaseStatus;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.Workspace;
import qupath.ext.cervipath.core.results.Run;
import qupath.ext.cervipath.core.review.Reviewer;
import qupath.fx.utils.FXUtils;
import qupath.lib.gui.QuPathGUI;
import qupath.lib.gui.prefs.PathPrefs;
import qupath.lib.gui.viewer.QuPathViewer;
import qupath.lib.images.ImageData;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.hierarchy.events.PathObjectHierarchyListener;
import qupath.lib.projects.Project;
import qupath.lib.projects.ProjectImageEntry;
import qupath.lib.regions.RegionRequest;
import qupath.lib.roi.interfaces.ROI;

/** What the pane's sections share: QuPath's window, the running job and the chosen classifier. */
final class Session implements Workspace {

    private static final double FINDING_VIEW_UM = 400;

    final QuPathGUI qupath;
    final StatusBar status = new StatusBar();

    /** Teaching takes minutes, so it has a place of its own, and the day's work goes on. */
    final StatusBar teaching = new StatusBar();

    final Pen pen;
    final ObjectProperty<String> classifier = new SimpleObjectProperty<>();
    final StringProperty classes = PathPrefs.createPersistentPreference("cervipath.classes", "8");
    final StringProperty recipe = PathPrefs.createPersistentPreference("cervipath.recipe", "network");
    final StringProperty reviewer =
            PathPrefs.createPersistentPreference("cervipath.reviewer", System.getProperty("user.name"));

    private final List<Runnable> views = new ArrayList<>();
    private final ExecutorService background = Executors.newCachedThreadPool(
            Thread.ofPlatform().name("cervipath-quiet").daemon().factory());
    private boolean isJustOpened;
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
        pen = new Pen(qupath);
        onRefresh(() -> classifier.set(project().flatMap(opened -> api().models().chosen()).orElse(null)));
        qupath.imageDataProperty().subscribe((old, shown) -> {
            if (old != null) {
                old.getHierarchy().removeListener(onEdit);
                old.removePropertyChangeListener(onPropertyChange);
            }
            if (shown != null) {
                watch(shown);
                // Before any view takes the objects of an unsaved image for the pathologist's changes.
                isJustOpened = true;
            }
            refresh();
        });
        image().ifPresent(this::watch);
        qupath.projectProperty().subscribe((old, opened) -> {
            status.cancel(Text.of("cancelled.project"));
            teaching.cancel(Text.of("cancelled.project"));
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
        run(status, job);
    }

    void run(StatusBar bar, Function<Cervipath, String> job) {
        if (Engine.needsSetUp() && !FirstUse.agrees()) {
            return;
        }
        var api = api();
        // The pressed button is about to be disabled, which would pass the keyboard to a text field.
        qupath.getViewer().getView().requestFocus();
        bar.run(progress -> {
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

    /** For quick work that nobody asked for. It never asks to set Python up, and shows only a failure. */
    <T> void quietly(Function<Cervipath, T> job, Consumer<T> then) {
        quietly(job, then, status::report);
    }

    /** The failure's message is empty if the project was closed. */
    <T> void quietly(Function<Cervipath, T> job, Consumer<T> then, Consumer<String> onFailure) {
        var api = api();
        background.execute(() -> {
            try {
                var result = job.apply(api);
                Platform.runLater(() -> status.attempt(() -> then.accept(result)));
            } catch (RuntimeException | Error error) {
                var message = error instanceof CancellationException ? "" : StatusBar.messageOf(error);
                Platform.runLater(() -> onFailure.accept(message));
            }
        });
    }

    /** For quick work that need not wait for the running job. The last is run however it ends. */
    <T> void withEngine(Function<Cervipath, T> job, Consumer<T> then, Runnable atLast) {
        if (Engine.needsSetUp()) {
            atLast.run();
            run(api -> Text.of("setup.done"));
            return;
        }
        quietly(
                job,
                result -> {
                    atLast.run();
                    then.accept(result);
                },
                failure -> {
                    atLast.run();
                    status.report(failure);
                });
    }

    Reviewer reviewer() {
        return api().reviewer(reviewer.get());
    }

    /** For what is recorded without being asked for, which an empty name must not stop. */
    Reviewer onlooker() {
        return api().reviewer(reviewer.get().isBlank() ? System.getProperty("user.name") : reviewer.get());
    }

    Optional<CaseStatus> openCase() {
        return entry().map(new Cases(api().images())::of);
    }

    /** False if the user cancels, when asked to save the open image. */
    boolean open(ProjectImageEntry<BufferedImage> wanted) {
        if (entry().orElse(null) != wanted) {
            pen.putDown();
            openWithoutQuestions(wanted);
            refresh();
        }
        return entry().orElse(null) == wanted;
    }

    /** QuPath would ask for the type of an image that has none, and takes a renamed one for changed. */
    private void openWithoutQuestions(ProjectImageEntry<BufferedImage> wanted) {
        boolean wasShown = api().images().shown(wanted).isPresent();
        var setting = PathPrefs.imageTypeSettingProperty();
        var usual = setting.get();
        setting.set(usual == PathPrefs.ImageTypeSetting.PROMPT ? PathPrefs.ImageTypeSetting.NONE : usual);
        try {
            qupath.openImageEntry(wanted);
        } finally {
            setting.set(usual);
        }
        api().images().shown(wanted).filter(data -> !wasShown).ifPresent(data -> data.setChanged(false));
    }

    /** Zooms to the object and the tissue round it. Selecting it would turn it the yellow of the base line. */
    void jumpTo(PathObject object) {
        jumpTo(object, FINDING_VIEW_UM);
    }

    void jumpTo(PathObject object, double leastUm) {
        var viewer = qupath.getViewer();
        var roi = object.getROI();
        viewer.setDownsampleFactor(downsampleFor(roi, leastUm));
        viewer.setCenterPixelLocation(
                roi.getBoundsX() + roi.getBoundsWidth() / 2, roi.getBoundsY() + roi.getBoundsHeight() / 2);
    }

    /** Reads the tiles that {@link #jumpTo} would show into QuPath's cache. */
    void readAhead(PathObject object) {
        var viewer = qupath.getViewer();
        var server = viewer.getServer();
        var roi = object.getROI();
        double downsample = downsampleFor(roi, FINDING_VIEW_UM);
        int width = (int) (viewer.getView().getWidth() * downsample);
        int height = (int) (viewer.getView().getHeight() * downsample);
        int x = (int) (roi.getBoundsX() + (roi.getBoundsWidth() - width) / 2);
        int y = (int) (roi.getBoundsY() + (roi.getBoundsHeight() - height) / 2);
        var view = RegionRequest.createInstance(server.getPath(), downsample, x, y, width, height);
        background.execute(() -> {
            try {
                for (var tile : server.getTileRequestManager().getTileRequests(view)) {
                    server.readRegion(tile.getRegionRequest());
                }
            } catch (IOException | RuntimeException closedMeanwhile) {
                // The viewer reports what it cannot read.
            }
        });
    }

    private double downsampleFor(ROI roi, double leastUm) {
        var view = qupath.getViewer().getView();
        double least = leastUm / qupath.getViewer().getServer().getMetadata().getAveragedPixelSize();
        double downsample = 1.3
                * Math.max(
                        Math.max(least, roi.getBoundsWidth()) / view.getWidth(),
                        Math.max(least, roi.getBoundsHeight()) / view.getHeight());
        return Double.isFinite(downsample) ? downsample : 1;
    }

    void onRefresh(Runnable view) {
        views.add(view);
    }

    /** From any thread. Many calls in a row cost one. */
    void refresh() {
        if (!isRefreshDue.getAndSet(true)) {
            Platform.runLater(() -> {
                isRefreshDue.set(false);
                if (isJustOpened) {
                    isJustOpened = false;
                    status.attempt(() -> entry().ifPresent(entry -> Run.redraw(api().images(), entry)));
                }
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
    public void showProject() {
        qupath.refreshProject();
    }

    @Override
    public void change(Runnable change) {
        var done = new CompletableFuture<RuntimeException>();
        FXUtils.runOnApplicationThread(() -> {
            try {
                change.run();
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
