package qupath.ext.cervipath.ui;

import java.awt.image.BufferedImage;
import java.util.List;
import java.util.stream.Stream;
import javafx.scene.Node;
import javafx.scene.control.ListView;
import javafx.scene.control.TitledPane;
import qupath.ext.cervipath.Cervipath;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.Exporter;
import qupath.ext.cervipath.core.Grade;
import qupath.ext.cervipath.core.Scan;
import qupath.ext.cervipath.core.SlideStatus;
import qupath.fx.dialogs.FileChoosers;
import qupath.lib.objects.PathObject;
import qupath.lib.projects.Project;
import qupath.lib.projects.ProjectImageEntry;
import qupath.lib.regions.ImageRegion;

/** Step 3: grade, and see the project's slides worst first. */
final class GradeSection {

    private static final int NO_GRADE_COLOR = 0xffffffff;

    final TitledPane node;

    private final Session session;
    private final ListView<SlideStatus> slides;
    private Project<BufferedImage> checked;

    GradeSection(Session session) {
        this.session = session;
        slides = Controls.list("slides", 5, GradeSection::line, this::open);
        var selection = Controls.wide(Controls.button("grade.selection", this::gradeSelection));
        var image = Controls.wide(
                Controls.button("grade.image", () -> session.entry().ifPresent(this::gradeImage)));
        var project = Controls.wide(Controls.button("grade.project", this::gradeProject));
        Stream.of(selection, image).forEach(button -> button.disableProperty()
                .bind(session.qupath.imageDataProperty().isNull()));
        var buttons = Controls.row(selection, image, project);
        buttons.disableProperty().bind(session.status.busy.or(session.classifier.isNull()));
        var links = Controls.row(Controls.link("export", this::export), Controls.link("evaluate", this::evaluate));
        links.disableProperty().bind(session.status.busy);
        Controls.showWhen(links, slides.visibleProperty());
        node = Controls.section("grade", buttons, slides, links);
        session.onRefresh(this::refresh);
    }

    private void gradeSelection() {
        var data = session.qupath.getImageData();
        var selected = data.getHierarchy().getSelectionModel().getSelectedObjects().stream()
                .filter(object -> object.hasROI() && object.getROI().isArea())
                .map(PathObject::getROI)
                .toList();
        if (selected.isEmpty()) {
            session.status.say(Text.of("error.selection.empty"), true);
            return;
        }
        var box = ImageRegion.createInstance(selected);
        var classifier = session.classifier.get();
        session.run(api -> {
            var result = api.gradeRegion(data, classifier, box.getX(), box.getY(), box.getWidth(), box.getHeight());
            return Text.of(
                    session.openImages().contains(data) ? "grade.selection.done" : "grade.selection.closed",
                    result.grade());
        });
    }

    private void gradeImage(ProjectImageEntry<BufferedImage> entry) {
        var classifier = session.classifier.get();
        session.run(api -> gradeImage(api, entry, classifier));
    }

    static String gradeImage(Cervipath api, ProjectImageEntry<BufferedImage> entry, String classifier) {
        var result = api.grade(entry, classifier);
        return Text.of(
                api.images().shown(entry).isPresent() ? "grade.image.done" : "grade.image.closed",
                entry.getImageName(),
                result.grade());
    }

    private void gradeProject() {
        var classifier = session.classifier.get();
        session.run(api -> {
            var batch = api.gradeProject(classifier);
            batch.check();
            return Text.of("grade.project.done", batch.results().size(), batch.counts());
        });
    }

    private void export() {
        var folder = FileChoosers.promptForDirectory(
                Text.of("export.choose"),
                session.qupath.getProject().getPath().getParent().toFile());
        if (folder != null) {
            session.run(api -> {
                var out = Exporter.folderIn(folder.toPath());
                api.exportResults(out.toString());
                return Text.of("export.done", out);
            });
        }
    }

    private void evaluate() {
        var tables = FileChoosers.createExtensionFilter(
                Text.of("evaluate.tables"), ".csv", ".tsv", ".txt", ".xlsx", ".xlsm");
        var table = FileChoosers.promptForFile(Text.of("evaluate.choose"), tables);
        if (table != null) {
            var folder = session.qupath.getProject().getPath().resolveSibling("cervipath-evaluation");
            session.showPage(api -> api.evaluate(table.getPath(), folder.toString()));
        }
    }

    private void open(SlideStatus slide) {
        if (session.entry().orElse(null) != slide.entry()) {
            session.qupath.openImageEntry(slide.entry());
            // The user may have cancelled, when asked to save.
            session.refresh();
        }
    }

    private static Node line(SlideStatus slide) {
        var grade = slide.standing().map(Grade::toString).orElse(Text.of("slide.ungraded"));
        var key = slide.error() != null
                ? "slide.failed"
                : slide.isStale() ? "slide.stale" : slide.reviewed() != null ? "slide.reviewed" : "verbatim";
        return Controls.line(
                slide.standing().map(Grade::color).orElse(NO_GRADE_COLOR),
                slide.entry().getImageName(),
                Text.of(key, grade));
    }

    /** Every image once for each project, and the open one always. */
    private void checkScans() {
        var project = session.project().orElse(null);
        var entries = project == null || project == checked
                ? session.entry().stream().toList()
                : project.getImageList();
        checked = project;
        for (var entry : entries) {
            try {
                Scan.check(session.api().images(), entry);
            } catch (CervipathException damaged) {
                // The review section says so when the image is opened.
            }
        }
    }

    private void refresh() {
        checkScans();
        var all = session.project().stream()
                .flatMap(project -> project.getImageList().stream())
                .map(SlideStatus::of)
                .sorted(SlideStatus.WORST_FIRST)
                .toList();
        var listed = all.stream().anyMatch(slide -> slide.automatic() != null || slide.error() != null)
                ? all
                : List.<SlideStatus>of();
        if (!listed.equals(slides.getItems())) {
            slides.getItems().setAll(listed);
        }
        slides.getSelectionModel().clearSelection();
        session.entry().map(SlideStatus::of).filter(listed::contains).ifPresent(slides.getSelectionModel()::select);
    }
}
