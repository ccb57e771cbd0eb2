package qupath.ext.cervipath.ui;

import javafx.scene.Node;
import javafx.scene.control.ScrollPane;
import javafx.scene.control.Tab;
import javafx.scene.control.TabPane;
import javafx.scene.layout.BorderPane;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.images.Workspace;
import qupath.fx.utils.FXUtils;
import qupath.lib.gui.QuPathGUI;

/** The tab for a day's work: pick a case, review it, sign it out, and now and then teach the model. */
public final class CervipathPane {

    private final Session session;
    private final Tab tab = new Tab(Text.of("name"));
    private final Tab casesTab = new Tab(Text.of("tab.cases"));
    private final Tab reviewTab = new Tab(Text.of("tab.review"));
    private final Tab teachTab = new Tab(Text.of("tab.teach"));
    private final Tab otherTab = new Tab(Text.of("tab.other"));
    private final TabPane tabs = new TabPane(casesTab, reviewTab, teachTab, otherTab);
    private final CasesView cases;
    private final ReviewView review;
    private final CellSection cells;

    public CervipathPane(QuPathGUI qupath) {
        session = new Session(qupath);
        var overlay = new ResultOverlay(session);
        // An undocked tab is never the selected one.
        var isShowing = tab.selectedProperty().or(tab.tabPaneProperty().isNull());
        var isTeaching = isShowing.and(teachTab.selectedProperty());
        overlay.suggesting.bind(isTeaching);
        cases = new CasesView(session, isShowing.and(casesTab.selectedProperty()), this::beginReview);
        review = new ReviewView(session, overlay, isShowing, cases::openNext);
        StateKeeper.start(session);
        cells = new CellSection(session);
        casesTab.setContent(scrolling(cases.node));
        reviewTab.setContent(new BorderPane(scrolling(review.node), null, null, review.buttons, null));
        teachTab.setContent(scrolling(new VBox(
                new AnnotateSection(session, isTeaching).node,
                new TeachSection(session).node,
                new ModelsSection(session, isTeaching).node)));
        otherTab.setContent(scrolling(new VBox(new PatchSection(session).node, cells.node)));
        tabs.setId("cervipath-tabs");
        tabs.setTabClosingPolicy(TabPane.TabClosingPolicy.UNAVAILABLE);
        tabs.disableProperty().bind(qupath.projectProperty().isNull());
        tabs.getSelectionModel().selectedItemProperty().subscribe(() -> {
            session.pen.putDown();
            session.refresh();
        });
        var start = Controls.column("step", Controls.wrapped(Text.of("pane.no.project"), "start"));
        Controls.showWhen(start, qupath.projectProperty().isNull());
        var measure = new MeasureSection(session, overlay, review.margins.text(), () -> tabs.getSelectionModel().select(reviewTab));
        var root = new BorderPane(tabs, new VBox(measure.node, start), null, new VBox(session.teaching.node, session.status.node), null);
        Controls.style(root);
        tab.setContent(root);
        // Beside the project list, since a narrow window hides the last tabs.
        qupath.getAnalysisTabPane().getTabs().add(1, tab);
        FXUtils.makeTabUndockable(tab);
        isShowing.subscribe(shown -> session.refresh());
        // As after images are added in one of QuPath's dialogs.
        qupath.getStage().focusedProperty().subscribe(session::refresh);
        ReviewKeys.install(session, root, isShowing.and(reviewTab.selectedProperty()), review.findings);
    }

    private static ScrollPane scrolling(Node content) {
        var scroll = new ScrollPane(content);
        scroll.setFitToWidth(true);
        scroll.setFitToHeight(true);
        scroll.setHbarPolicy(ScrollPane.ScrollBarPolicy.NEVER);
        return scroll;
    }

    private void beginReview() {
        tabs.getSelectionModel().select(reviewTab);
        review.findings.startAtFirst();
    }

    public Workspace workspace() {
        return session;
    }

    Session session() {
        return session;
    }

    void detectCells() {
        show();
        tabs.getSelectionModel().select(otherTab);
        cells.node.setExpanded(true);
        cells.searchImage();
    }

    void show() {
        session.qupath.showAnalysisPaneProperty().set(true);
        if (tab.getTabPane() != null) {
            tab.getTabPane().getSelectionModel().select(tab);
        }
    }
}
